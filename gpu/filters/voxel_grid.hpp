#pragma once

#include "gpu/filters/step.hpp"
#include "gpu/search/cell_groups.hpp"

namespace pointserve::gpu {

struct VoxelGrid {
  double leaf = 0;
  uint32_t min_points = 0;
};

// Unlike the other steps, it takes a cloud that is not finite.
Filtered apply(Executor& executor, Cloud cloud, const VoxelGrid& step,
               NoReturns no_returns = NoReturns::kOrdinary);

}  // namespace pointserve::gpu
