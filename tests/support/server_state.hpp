#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "pointserve/v1/status.pb.h"

namespace pointserve::test {

// Whether no lane, queue or pool holds anything for any client.
inline bool is_idle(const v1::StatusResponse& status) {
  const auto is_empty = [](const v1::PoolStatus& pool) { return pool.used_bytes() == 0; };
  return status.busy_lanes() == 0 && status.queued_requests() == 0 && status.clients().empty() &&
         std::ranges::all_of(status.pools(), is_empty);
}

// Polls. It gives up only after a time that no machine needs.
template <class Condition>
bool eventually(Condition condition) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace pointserve::test
