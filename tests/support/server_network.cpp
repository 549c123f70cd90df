#include "tests/support/server_network.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <sstream>

namespace pointserve::test {
namespace {

using Block = std::array<char, 16384>;

// Opens a socket and applies `connect` or `bind` to it, with that port of the loopback address.
FileDescriptor open_loopback(int port, decltype(&::connect) attach) {
  FileDescriptor socket(check_errno(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  const int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const sockaddr_in name{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  check_errno(attach(socket.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name),
              "loopback");
  return socket;
}

FileDescriptor connect_to(const std::string& address) {
  return open_loopback(std::stoi(address.substr(address.rfind(':') + 1)), ::connect);
}

}  // namespace

Metrics::Metrics(const std::string& address) {
  const FileDescriptor socket = connect_to(address);
  const std::string request = "GET /metrics HTTP/1.0\r\n\r\n";
  check_errno(::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL), "send");
  std::string reply;
  Block block;
  while (const auto size = check_errno(::read(socket.get(), block.data(), block.size()), "read")) {
    reply.append(block.data(), size);
  }
  std::istringstream body(reply.substr(reply.find("\r\n\r\n") + 4));
  for (std::string line; std::getline(body, line);) {
    if (line.empty() || line.front() == '#') continue;
    const std::size_t space = line.rfind(' ');
    series_[line.substr(0, space)] = std::stod(line.substr(space));
  }
}

double Metrics::sum(const std::string& name, const std::vector<std::string>& labels) const {
  double total = 0;
  for (const auto& series : series_) {
    const std::string& key = series.first;
    const auto has = [&](const std::string& label) { return key.find(label) != std::string::npos; };
    if (key.substr(0, key.find('{')) == name && std::ranges::all_of(labels, has)) {
      total += series.second;
    }
  }
  return total;
}

Relay::Relay(const std::string& server, double bytes_per_second)
    : bytes_per_second_(bytes_per_second), listener_(open_loopback(0, ::bind)) {
  check_errno(::listen(listener_.get(), SOMAXCONN), "listen");
  sockaddr_in name{};
  socklen_t size = sizeof name;
  check_errno(::getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&name), &size), "name");
  address_ = "127.0.0.1:" + std::to_string(ntohs(name.sin_port));
  acceptor_ = std::thread([this, server] { accept_connections(server); });
}

Relay::~Relay() {
  ::shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  for (const FileDescriptor& socket : sockets_) ::shutdown(socket.get(), SHUT_RDWR);
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

std::size_t Relay::carried(Direction direction) const {
  const std::lock_guard lock(mutex_);
  return flows_[direction].carried;
}

void Relay::hold(Direction direction, std::size_t after_bytes) {
  const std::lock_guard lock(mutex_);
  flows_[direction].limit = flows_[direction].carried + after_bytes;
}

void Relay::resume(Direction direction) {
  const std::lock_guard lock(mutex_);
  flows_[direction].limit = SIZE_MAX;
  changed_.notify_all();
}

bool Relay::holding(Direction direction) const {
  const std::lock_guard lock(mutex_);
  return flows_[direction].carried == flows_[direction].limit;
}

void Relay::accept_connections(const std::string& server) {
  while (FileDescriptor accepted{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    const int near = sockets_.emplace_back(std::move(accepted)).get();
    const int far = sockets_.emplace_back(connect_to(server)).get();
    carriers_.emplace_back([=, this] { carry(near, far, flows_[kToServer]); });
    carriers_.emplace_back([=, this] { carry(far, near, flows_[kToClient]); });
  }
}

void Relay::carry(int from, int to, Flow& flow) {
  Block block;
  while (true) {
    const ssize_t waiting = ::recv(from, block.data(), block.size(), MSG_PEEK);
    const ssize_t size = waiting > 0 ? ::read(from, block.data(), admit(flow, waiting)) : 0;
    if (size <= 0) break;
    std::this_thread::sleep_for(std::chrono::duration_cast<std::chrono::microseconds>(
        std::chrono::duration<double>(size / bytes_per_second_)));
    if (::send(to, block.data(), size, MSG_NOSIGNAL) != size) break;
  }
  ::shutdown(to, SHUT_RDWR);
}

// Waits until some of the bytes may pass, and says how many; none if the relay is stopping.
std::size_t Relay::admit(Flow& flow, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return stopping_ || flow.carried < flow.limit; });
  const std::size_t admitted = std::min(bytes, flow.limit - flow.carried);
  flow.carried += admitted;
  return admitted;
}

}  // namespace pointserve::test
