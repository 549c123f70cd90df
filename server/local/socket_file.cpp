#include "server/local/socket_file.hpp"

#include <filesystem>

#include "common/local_socket.hpp"
#include "server/core/error.hpp"

namespace pointserve::server {

void remove_stale_socket(const std::string& path) {
  if (!std::filesystem::is_socket(path)) return;
  try {
    wire::LocalSocket::connect(path);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::connection_refused) throw;
    std::filesystem::remove(path);
    return;
  }
  throw invalid("cannot listen on " + path + ": it is in use by another server");
}

}  // namespace pointserve::server
