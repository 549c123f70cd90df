#include "client/cli/session.hpp"

namespace pointserve::cli {

Session::Session(const GlobalOptions& options, const std::filesystem::path& model_folder)
    : client_(connect(options, directory_of_only(model_folder))) {}

Session::Session(const GlobalOptions& options, AllModels /*tag*/)
    : client_(connect(options, options.models)) {}

// A server loads every folder of its directory, so this one gets a directory to itself.
std::filesystem::path Session::directory_of_only(const std::filesystem::path& model_folder) {
  if (model_folder.empty()) return {};
  const std::filesystem::path& directory = models_.emplace().path();
  std::filesystem::create_directory_symlink(model_folder, directory / model_folder.filename());
  return directory;
}

client::Client Session::connect(const GlobalOptions& options, const std::filesystem::path& models) {
  if (!options.local) return client::Client(options.server, options.access);
  std::vector<std::string> arguments{"--device", options.device};
  if (!options.maps.empty()) arguments.insert(arguments.end(), {"--maps", options.maps});
  if (!models.empty()) arguments.insert(arguments.end(), {"--models", models});
  return client::Client(
      server_.emplace(client::LocalServerOptions{.arguments = arguments}).address());
}

}  // namespace pointserve::cli
