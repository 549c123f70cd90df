#include "server/local/local_server.hpp"

#include "server/backend.hpp"
#include "server/local/connection.hpp"
#include "server/local/socket_file.hpp"
#include "server/log.hpp"

namespace pointserve::server {
namespace {

// After running out of descriptors or threads.
constexpr std::chrono::milliseconds kRetryDelay{200};

bool is_file(const std::string& address) {
  return !address.starts_with('@');
}

wire::LocalListener listen_on(const std::string& address) {
  if (!is_file(address)) return wire::LocalListener(address);
  remove_stale_socket(address);
  const PrivateSockets private_sockets;
  return wire::LocalListener(address);
}

}  // namespace

LocalServer::LocalServer(Backend& backend)
    : backend_(backend),
      connections_("local connections", backend.config.connections),
      listener_(listen_on(backend.local_socket)),
      acceptor_([this] { accept_all(); }) {}

LocalServer::~LocalServer() {
  listener_.shutdown();
  if (is_file(backend_.local_socket)) ::unlink(backend_.local_socket.c_str());
}

void LocalServer::accept_all() {
  for (bool listening = true; listening;) {
    try {
      listening = accept_one();
    } catch (const std::exception& error) {
      log::warn(error.what());
      std::this_thread::sleep_for(kRetryDelay);
    }
  }
  for (Peer& peer : peers_) peer.socket.shutdown();
}

bool LocalServer::accept_one() {
  peers_.remove_if([](const Peer& peer) { return peer.gone || !peer.thread.joinable(); });
  std::optional<wire::LocalSocket> socket = listener_.accept();
  if (!socket) return false;
  Peer& peer = peers_.emplace_back(*std::move(socket));
  peer.thread = std::jthread([this, &peer] {
    serve_connection(backend_, connections_, peer.socket);
    peer.gone = true;
  });
  return true;
}

}  // namespace pointserve::server
