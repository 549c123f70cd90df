#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "pointserve/v1/slow.pb.h"
#include "server/core/clock.hpp"

namespace pointserve::server {

// The slowest frames of each of the last minutes. Thread-safe.
class SlowRequests {
 public:
  static constexpr std::chrono::minutes kWindow{10};
  // For each minute, and so the most of which it is sure that they are the slowest.
  static constexpr std::size_t kKept = 50;

  // Whether add() would keep a frame that took this long. It takes no lock, and few frames pass.
  bool would_keep(double total_ms, Clock::time_point now) const {
    return minute_of(now) != latest_minute_.load() || total_ms > bar_ms_;
  }

  void add(v1::SlowRequest request, Clock::time_point now);

  v1::ListSlowRequestsResponse list(const v1::ListSlowRequestsRequest& request,
                                    Clock::time_point now) const;

 private:
  using Minute = std::chrono::minutes;

  static Minute minute_of(Clock::time_point time) {
    return std::chrono::floor<Minute>(time.time_since_epoch());
  }

  mutable std::mutex mutex_;
  // Each with the slowest first.
  std::map<Minute, std::vector<v1::SlowRequest>> minutes_;
  // What a frame must exceed to be among those of the latest minute.
  std::atomic<double> bar_ms_ = 0;
  std::atomic<Minute> latest_minute_;
};

}  // namespace pointserve::server
