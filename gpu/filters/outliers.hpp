#pragma once

#include "gpu/filters/step.hpp"

namespace pointserve::gpu {

struct StatisticalOutliers {
  uint32_t neighbors = 0;
  double stddev = 1;
};

struct RadiusOutliers {
  double radius = 0;
  uint32_t min_neighbors = 1;
};

Filtered apply(Executor& executor, const Cloud& cloud, const StatisticalOutliers& step);
Filtered apply(Executor& executor, const Cloud& cloud, const RadiusOutliers& step);

}  // namespace pointserve::gpu
