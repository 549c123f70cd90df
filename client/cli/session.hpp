#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/lib/client.hpp"
#include "client/lib/local_server.hpp"
#include "common/temporary_folder.hpp"

namespace pointserve::cli {

struct GlobalOptions {
  std::string server = client::kDefaultAddress;
  client::Options access = client::Options::from_environment();
  bool local = false;
  bool json = false;
  // For the private server of --local.
  std::string device = "auto";
  std::string models;
  std::string maps;
  // For inputs that are depth images: fx, fy, cx and cy, and the value of a pixel at 1 m.
  std::vector<double> intrinsics;
  double depth_scale = 1000;
  // For inputs that need not name their columns: text, .bin and a plain .npy.
  std::vector<std::string> columns;
};

struct AllModels {};

// The server that the options name, or a private one for as long as this object lives.
class Session {
 public:
  // A private server loads the model in `model_folder`, if one is given, and no other.
  explicit Session(const GlobalOptions& options, const std::filesystem::path& model_folder = {});
  // A private server loads every model of --models.
  Session(const GlobalOptions& options, AllModels /*tag*/);

  const client::Client& client() const { return client_; }

 private:
  std::filesystem::path directory_of_only(const std::filesystem::path& model_folder);
  client::Client connect(const GlobalOptions& options, const std::filesystem::path& models);

  std::optional<TemporaryFolder> models_;
  std::optional<client::LocalServer> server_;
  client::Client client_;
};

}  // namespace pointserve::cli
