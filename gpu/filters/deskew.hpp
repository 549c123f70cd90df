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
  // Times that are all equal, as a simulator's are, then leave the points alone and are no error.
  bool may_be_instant = false;
};

Rules rules_for(Executor& executor, Cloud& cloud, const Deskew& step);

}  // namespace pointserve::gpu
