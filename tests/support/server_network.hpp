#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "common/file_descriptor.hpp"

// Plain TCP to servers that the tests started. Addresses are 127.0.0.1:PORT.
namespace pointserve::test {

class Metrics {
 public:
  // Fetches /metrics.
  explicit Metrics(const std::string& address);
  // The sum of the series of that name that have all of these labels, each written key="value".
  double sum(const std::string& name, const std::vector<std::string>& labels = {}) const;

 private:
  std::map<std::string, double> series_;
};

// A link between clients and a server that is slow, or can be held up.
class Relay {
 public:
  enum Direction { kToServer, kToClient };

  explicit Relay(const std::string& server, double bytes_per_second = 1e12);
  // Cuts every connection.
  ~Relay();

  const std::string& address() const { return address_; }
  std::size_t carried(Direction direction) const;

  // Carries that many more bytes, and then nothing until resume().
  void hold(Direction direction, std::size_t after_bytes = 0);
  void resume(Direction direction);
  bool holding(Direction direction) const;

 private:
  struct Flow {
    std::size_t carried = 0;
    std::size_t limit = SIZE_MAX;
  };

  void accept_connections(const std::string& server);
  void carry(int from, int to, Flow& flow);
  std::size_t admit(Flow& flow, std::size_t bytes);

  const double bytes_per_second_;
  FileDescriptor listener_;
  std::string address_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::array<Flow, 2> flows_;
  bool stopping_ = false;

  std::list<FileDescriptor> sockets_;
  std::list<std::jthread> carriers_;
  std::thread acceptor_;
};

}  // namespace pointserve::test
