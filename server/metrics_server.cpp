#include "server/metrics_server.hpp"

#include <fmt/core.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <unistd.h>

#include <fstream>

#include "pointserve/v1/status.pb.h"
#include "server/access/tls_files.hpp"
#include "server/backend.hpp"

namespace pointserve::server {
namespace {

double resident_bytes() {
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return static_cast<double>(resident_pages * ::sysconf(_SC_PAGESIZE));
}

class Gauges final : public prometheus::Collectable {
 public:
  explicit Gauges(const Backend& backend) : backend_(backend) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    const v1::StatusResponse status = backend_.status();
    prometheus::Registry now;
    const auto gauge = [&now](const char* name, const char* help) -> auto& {
      return prometheus::BuildGauge().Name(name).Help(help).Register(now);
    };
    gauge("pointserve_info", "The server's version and device.")
        .Add({{"version", status.version()}, {"device", status.device()}}, 1);
    gauge("process_resident_memory_bytes", "The process's memory that is in RAM.")
        .Add({}, resident_bytes());
    gauge("pointserve_lanes", "Requests that can run at once.").Add({}, status.lanes());
    gauge("pointserve_busy_lanes", "Requests that are running.").Add({}, status.busy_lanes());
    gauge("pointserve_queue_depth", "Requests that wait for a lane.")
        .Add({}, status.queued_requests());
    auto& pools = gauge("pointserve_pool_bytes", "Memory in use, and its limit, by pool.");
    for (const v1::PoolStatus& pool : status.pools()) {
      pools.Add({{"pool", pool.name()}, {"state", "used"}}, pool.used_bytes());
      pools.Add({{"pool", pool.name()}, {"state", "capacity"}}, pool.capacity_bytes());
    }
    if (const TlsFiles* tls = backend_.gate.tls()) {
      gauge("pointserve_certificate_expiry_time_seconds",
            "When the certificate being served expires, in Unix time.")
          .Add({}, tls->expiry());
    }
    prometheus::BuildCounter()
        .Name("pointserve_device_allocations_total")
        .Help("Allocations of device or pinned memory. Warm requests add none.")
        .Register(now)
        .Add({})
        .Increment(status.device_allocations());
    return now.Collect();
  }

 private:
  const Backend& backend_;
};

std::unique_ptr<prometheus::Exposer> listen_on(const std::string& address) {
  try {
    return std::make_unique<prometheus::Exposer>(address);
  } catch (const std::exception&) {
    throw invalid(fmt::format(
        "cannot serve metrics on {}: it is in use, or is not HOST:PORT; change --metrics",
        address));
  }
}

}  // namespace

MetricsServer::MetricsServer(const Backend& backend)
    : address_(backend.config.metrics),
      gauges_(std::make_shared<Gauges>(backend)),
      exposer_(listen_on(address_)) {
  exposer_->RegisterCollectable(gauges_);
  exposer_->RegisterCollectable(backend.metrics.collectable());
  address_.erase(address_.rfind(':') + 1);
  address_ += std::to_string(exposer_->GetListeningPorts().front());
}

MetricsServer::~MetricsServer() = default;

}  // namespace pointserve::server
