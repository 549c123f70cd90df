#pragma once

#include <filesystem>

#include "gpu/sparse/calibration.hpp"
#include "server/core/registry.hpp"

namespace pointserve::v1 {
class ModelStatus;
}

namespace pointserve::server {

struct Model {
  std::string description;
  gpu::Network network;
  std::vector<gpu::ComputeBound> bounds;

  std::uint32_t input_channels() const { return network.tensors().front().channels; }
  // Those of a cloud that it reads; none if it takes only voxels.
  std::vector<std::string> fields() const;
};

void describe(const std::string& name, const Model& model, v1::ModelStatus& status);

// The models being served, each under the name of its folder. Thread-safe.
class Models : public Registry<Model> {
 public:
  // Loads the model folders in `directory`, or the one that it is; none if it is empty. Throws,
  // naming the model, if one fails to load. Calibrating one takes up to `spare_bytes` for a moment.
  Models(gpu::Device& device, const std::filesystem::path& directory, std::size_t spare_bytes);

  // A set of one, freshly loaded from this set's directory. Slow.
  Models open(const std::string& name) const;
  // In place of any of the same names.
  void adopt(const Models& others);

 private:
  // The model folders that are in the directory now, by name.
  std::map<std::string, std::filesystem::path> folders() const;

  gpu::Device& device_;
  const std::filesystem::path directory_;
  const std::size_t spare_bytes_;
};

}  // namespace pointserve::server
