#include "server/models/models.hpp"

#include <fmt/core.h>

#include "server/core/error.hpp"
#include "server/core/text.hpp"
#include "server/models/model_folder.hpp"

namespace pointserve::server {

Models::Models(gpu::Device& device, const std::filesystem::path& directory) {
  if (directory.empty()) return;
  if (!std::filesystem::is_directory(directory)) {
    throw invalid(fmt::format("--models: {} is not a directory", directory.string()));
  }
  if (is_model_folder(directory)) {
    // Appending nothing ends any path with a separator, so that "a" and "a/" are both named a.
    load(device, (std::filesystem::absolute(directory) / "").lexically_normal().parent_path());
    return;
  }
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    if (is_model_folder(entry.path())) load(device, entry.path());
  }
}

std::shared_ptr<const Model> Models::find(const std::string& name) const {
  if (const auto found = models_.find(name); found != models_.end()) return found->second;
  std::string served;
  for (const auto& model : models_) served += (served.empty() ? "" : ", ") + model.first;
  throw Error(Code::kNotFound,
              fmt::format("there is no model '{}'; the server has {}", printable(name, 256),
                          served.empty() ? "none, so start it with --models" : served));
}

void Models::load(gpu::Device& device, const std::filesystem::path& folder) {
  const std::string name = folder.filename();
  within(fmt::format("model '{}'", name), [&] {
    if (printable(name, name.size()) != name) throw invalid("name its folder in printable UTF-8");
    const ModelFolder contents = read_model_folder(folder);
    models_[name] = std::make_shared<const Model>(
        Model{contents.description, gpu::Network(device, contents.network)});
  });
}

}  // namespace pointserve::server
