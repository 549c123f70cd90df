#pragma once

#include <atomic>

#include "gpu/image/orb_pattern.hpp"
#include "server/access/gate.hpp"
#include "server/core/drain.hpp"
#include "server/core/lane_history.hpp"
#include "server/core/resident_store.hpp"
#include "server/core/scheduler.hpp"
#include "server/maps/maps.hpp"
#include "server/metrics.hpp"
#include "server/models/models.hpp"
#include "server/slow_requests.hpp"
#include "server/tracking/trackers.hpp"

namespace pointserve::v1 {
class StatusResponse;
}

namespace pointserve::server {

// The device and all that the transports share. Thread-safe. It must outlive them.
class Backend {
 public:
  explicit Backend(Config settings);

  v1::StatusResponse status() const;

  // Drops idle clouds and trackers, and overdue jobs, and notices if the device has failed. Call it
  // several times a second.
  void tidy();

  // The exception being handled, as its client should see it. The server's own faults and refused
  // credentials are logged. If the device has failed, every request from now on is refused too.
  Error on_exception();
  bool device_failed() const { return device_failed_; }

  std::uint64_t next_request_id() { return ++last_request_id_; }

  const std::unique_ptr<gpu::Device> device;
  // With its defaults fitted to the device.
  const Config config;
  const Gate gate{config};
  const std::string instance_id;
  // As StatusResponse has it.
  const std::string local_socket;
  const std::string device_name;
  Models models;
  const gpu::OrbPattern orb_pattern{*device};
  Maps maps{*device, config};

  gpu::Reserve device_reserve;
  gpu::Reserve staging_reserve;
  // By lane. Only the holder of a lane may use its executor.
  const std::vector<std::unique_ptr<gpu::Executor>> executors;

  ResidentStore store;
  Trackers trackers{config.resident_timeout};
  Quota leases;
  Quota replies;
  Metrics metrics;
  LaneHistory lane_history{executors.size()};
  SlowRequests slow_requests;
  Drain drain;
  // After all that its threads use, so that they end first.
  Scheduler scheduler;

 private:
  const Clock::time_point started_ = Clock::now();
  std::atomic<bool> device_failed_ = false;
  std::atomic<std::uint64_t> last_request_id_ = 0;
};

}  // namespace pointserve::server
