#include "client/cli/session.hpp"

namespace pointserve::cli {

Session::Session(const GlobalOptions& options, const std::filesystem::path& model_folder)
    : client_(options.local ? client::Client(start_server(options, model_folder))
                            : client::Client(options.server, options.access)) {}

std::string Session::start_server(const GlobalOptions& options,
                                  const std::filesystem::path& model_folder) {
  std::vector<std::string> arguments{"--device", options.device};
  if (!options.maps.empty()) arguments.insert(arguments.end(), {"--maps", options.maps});
  if (!model_folder.empty()) {
    // A server loads every folder of its directory, so this one gets a directory to itself.
    const std::filesystem::path& directory = models_.emplace().path();
    std::filesystem::create_directory_symlink(model_folder, directory / model_folder.filename());
    arguments.insert(arguments.end(), {"--models", directory});
  }
  return server_.emplace(client::LocalServerOptions{.arguments = arguments}).address();
}

}  // namespace pointserve::cli
