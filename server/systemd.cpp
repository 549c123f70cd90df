#include "server/systemd.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdlib>

#include "common/file_descriptor.hpp"
#include "server/log.hpp"

namespace pointserve::server {

// The protocol of sd_notify(3) is one datagram, which is not worth depending on libsystemd for.
void notify_systemd(std::string_view state) {
  const char* address = std::getenv("NOTIFY_SOCKET");
  if (address == nullptr) return;
  sockaddr_un name{.sun_family = AF_UNIX};
  const std::size_t length = std::string_view(address).copy(name.sun_path, sizeof name.sun_path);
  if (name.sun_path[0] == '@') name.sun_path[0] = '\0';
  const FileDescriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (::sendto(socket.get(), state.data(), state.size(), MSG_DONTWAIT,
               reinterpret_cast<const sockaddr*>(&name),
               offsetof(sockaddr_un, sun_path) + length) < 0) {
    log::warn("cannot reach the service manager at NOTIFY_SOCKET");
  }
}

}  // namespace pointserve::server
