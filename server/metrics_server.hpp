#pragma once

#include <memory>
#include <string>

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace pointserve::server {

class Backend;

// Answers Prometheus's scrapes for as long as it lives: with what the backend has counted, and with
// gauges of its state at that moment.
class MetricsServer {
 public:
  // Throws if the address of --metrics is taken.
  explicit MetricsServer(const Backend& backend);
  ~MetricsServer();

  // With the port that it got.
  const std::string& address() const { return address_; }

 private:
  std::string address_;
  std::shared_ptr<prometheus::Collectable> gauges_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace pointserve::server
