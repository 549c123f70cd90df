#pragma once

#include <variant>

#include "gpu/filters/step.hpp"

namespace pointserve::gpu {

struct StampedPose {
  Stamp stamp;
  Pose pose;
};

struct Deskew {
  // The motion over the scan, or poses.
  std::variant<Pose, std::vector<StampedPose>> motion;
  // A share of the scan, or a time.
  std::variant<double, Stamp> reference = 1.0;
};

Rules rules_for(Executor& executor, Cloud& cloud, const Deskew& step);

}  // namespace pointserve::gpu
