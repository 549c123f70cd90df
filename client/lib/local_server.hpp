#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/lib/child_process.hpp"
#include "common/file_descriptor.hpp"
#include "common/temporary_folder.hpp"

namespace pointserve::client {

struct LocalServerOptions {
  // Further flags, such as {"--device", "cpu"}.
  std::vector<std::string> arguments;
  // By default a Unix socket in a temporary folder that only this user can enter.
  std::string listen;
  std::string metrics = "off";
  std::filesystem::path program = sibling_program("pointserve-server");
};

// A private pointserve-server, which ends with this object or this process.
class LocalServer {
 public:
  // Returns once the server is ready. If it exits instead, throws Error with the end of its log.
  explicit LocalServer(const LocalServerOptions& options = {});
  ~LocalServer();

  const std::string& address() const { return address_; }
  // Empty if metrics are off.
  const std::string& metrics_address() const { return metrics_address_; }
  // All that it has logged.
  std::string log() const;
  ChildProcess& process() { return *process_; }

  // Asks it to exit, kills it if it does not, and returns its exit status.
  int stop();

 private:
  TemporaryFolder folder_;
  FileDescriptor log_;
  std::optional<ChildProcess> process_;
  std::string address_;
  std::string metrics_address_;
};

}  // namespace pointserve::client
