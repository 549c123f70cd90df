#pragma once

#include <variant>

#include "gpu/tracking/depth_tracker.hpp"
#include "gpu/tracking/odometry.hpp"
#include "server/core/resident.hpp"

namespace pointserve::server {

// A tracker from one start to the next.
struct Tracker {
  std::uint64_t epoch;
  Storage storage;
  std::variant<gpu::Odometry, gpu::DepthTracker> engine;
};

}  // namespace pointserve::server
