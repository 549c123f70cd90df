#include "server/models/models.hpp"

#include <fmt/core.h>

#include "pointserve/v1/status.pb.h"
#include "server/core/error.hpp"
#include "server/core/text.hpp"
#include "server/models/model_folder.hpp"

namespace pointserve::server {

std::vector<std::string> Model::fields() const {
  std::vector<std::string> names;
  if (const auto& voxelization = network.voxelization()) {
    for (const gpu::InputFeature& input : voxelization->features) names.push_back(input.field);
  }
  return names;
}

void describe(const std::string& name, const Model& model, v1::ModelStatus& status) {
  status.set_name(name);
  status.set_description(printable(model.description, model.description.size()));
  for (const std::string& field : model.fields()) status.add_fields(field);
  for (const auto& output : model.network.outputs()) status.add_outputs(output.name);
  for (const gpu::ComputeBound& bound : model.bounds) {
    v1::ComputeBound& stated = *status.add_compute_bounds();
    stated.set_size(bound.size);
    stated.set_network_ms(bound.network_seconds * 1e3);
    stated.set_voxelization_ms(bound.voxelization_seconds * 1e3);
  }
}

Models::Models(gpu::Device& device, const std::filesystem::path& directory, std::size_t spare_bytes)
    : Registry("model"), device_(device), directory_(directory), spare_bytes_(spare_bytes) {
  for (const auto& entry : folders()) {
    const std::string& name = entry.first;
    within(fmt::format("model '{}'", name), [&] {
      require_printable(name);
      const ModelFolder contents = read_model_folder(entry.second);
      const auto model =
          std::make_shared<Model>(Model{contents.description, {device, contents.network}});
      model->bounds = gpu::calibrate(device, model->network, spare_bytes);
      put(name, model);
    });
  }
}

// The name is looked up among the folders, and never made part of a path.
Models Models::open(const std::string& name) const {
  const auto present = folders();
  if (!present.contains(name)) throw not_among(present, "the model directory", name);
  return {device_, present.at(name), spare_bytes_};
}

void Models::adopt(const Models& others) {
  for (const auto& [name, model] : others.all()) put(name, model);
}

std::map<std::string, std::filesystem::path> Models::folders() const {
  if (!directory_.empty() && is_model_folder(directory_)) {
    // Appending nothing ends any path with a separator, so that "a" and "a/" are both named a.
    const auto own = (std::filesystem::absolute(directory_) / "").lexically_normal().parent_path();
    return {{own.filename(), own}};
  }
  std::map<std::string, std::filesystem::path> found;
  for (const std::filesystem::path& folder : entries_of(directory_)) {
    if (is_model_folder(folder)) found[folder.filename()] = folder;
  }
  return found;
}

}  // namespace pointserve::server
