#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "gpu/sparse/network.hpp"

namespace pointserve::server {

struct Model {
  std::string description;
  gpu::Network network;

  std::uint32_t input_channels() const { return network.tensors().front().channels; }
};

// The models being served, each under the name of its folder.
class Models {
 public:
  using ByName = std::map<std::string, std::shared_ptr<const Model>>;

  // Loads the model folders in `directory`, or the one that it is; none if it is empty. Throws,
  // naming the model, if one fails to load.
  Models(gpu::Device& device, const std::filesystem::path& directory);

  // Throws NOT_FOUND, which lists the models served.
  std::shared_ptr<const Model> find(const std::string& name) const;
  const ByName& all() const { return models_; }

 private:
  void load(gpu::Device& device, const std::filesystem::path& folder);

  ByName models_;
};

}  // namespace pointserve::server
