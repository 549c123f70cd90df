#pragma once

#include <sys/socket.h>

#include <chrono>
#include <optional>
#include <string>

#include "common/file_descriptor.hpp"
#include "common/wire/error.hpp"
#include "common/wire/rope.hpp"

// The framing of local.proto. An address is a path, or "@" and an abstract name. Calls block, and
// failures of the socket are std::system_error.
namespace pointserve::wire {

class LocalSocket {
 public:
  static LocalSocket connect(const std::string& address);
  explicit LocalSocket(FileDescriptor socket) : socket_(std::move(socket)) {}

  // Sends a message, and with it a duplicate of `descriptor` if there is one.
  void send(const Rope& message, int descriptor = -1);

  // The next message, in one piece, or nothing if the peer has hung up. A descriptor that came with
  // it is closed unless it is asked for. After TooLarge the socket can only send.
  std::optional<Rope> receive(std::size_t max_bytes, FileDescriptor* descriptor = nullptr);

  // Keeps this thread awake until there is something to receive, for at most `limit`. Waking a
  // thread that sleeps takes as long as a short request does.
  void spin_until_readable(std::chrono::nanoseconds limit) const;

  // Makes send and receive fail with ETIMEDOUT once they have stalled this long; zero is never.
  void set_send_timeout(std::chrono::microseconds timeout);
  void set_receive_timeout(std::chrono::microseconds timeout);

  // The process at the other end, as the kernel saw it connect or listen.
  ucred peer() const;
  bool peer_hung_up() const;

  // Ends the connection and any call that is blocked on it. Safe from any thread.
  void shutdown();

 private:
  bool receive_exactly(std::span<std::byte> bytes, FileDescriptor* descriptor);

  FileDescriptor socket_;
};

class LocalListener {
 public:
  // Fails if the address is taken. A socket file is the caller's to remove.
  explicit LocalListener(const std::string& address);

  // The next connection, or nothing after shutdown.
  std::optional<LocalSocket> accept();
  // Safe from any thread.
  void shutdown();

 private:
  FileDescriptor socket_;
};

}  // namespace pointserve::wire
