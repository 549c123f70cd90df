#pragma once

#include "gpu/filters/step.hpp"

namespace pointserve::gpu {

struct Plane {
  double threshold = 0;
  uint32_t iterations = 50;
  bool keep_inliers = true;
  uint64_t seed = 0;
};

struct PlaneReport {
  std::optional<std::array<double, 4>> coefficients;
  uint32_t inliers = 0;
};

Filtered apply(Executor& executor, const Cloud& cloud, const Plane& step);

}  // namespace pointserve::gpu
