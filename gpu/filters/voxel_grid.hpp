#pragma once

#include "gpu/filters/steps.hpp"
#include "gpu/search/cell_groups.hpp"

namespace pointserve::gpu {

// Unlike the other steps, it takes a cloud that is not finite.
Filtered apply(Executor& executor, Cloud cloud, const VoxelGrid& step,
               NoReturns no_returns = NoReturns::kOrdinary);

}  // namespace pointserve::gpu
