#pragma once

#include <atomic>
#include <list>
#include <thread>

#include "common/local_socket.hpp"
#include "server/core/quota.hpp"

namespace pointserve::server {

class Backend;

// Serves the local socket, with a thread for each connection, for as long as it lives.
class LocalServer {
 public:
  explicit LocalServer(Backend& backend);
  ~LocalServer();

 private:
  struct Peer {
    explicit Peer(wire::LocalSocket accepted) : socket(std::move(accepted)) {}

    wire::LocalSocket socket;
    std::atomic<bool> gone = false;
    std::jthread thread;
  };

  void accept_all();
  bool accept_one();

  Backend& backend_;
  Quota connections_;
  wire::LocalListener listener_;
  std::list<Peer> peers_;  // The acceptor's alone.
  std::jthread acceptor_;
};

}  // namespace pointserve::server
