#pragma once

#include "gpu/filters/steps.hpp"

namespace pointserve::gpu {

// Drivers write (0, 0, 0) where a beam had no return.
enum class NoReturns { kKeep, kDrop };

Filtered apply(Executor& executor, const Cloud& cloud, const VoxelGrid& step,
               NoReturns no_returns = NoReturns::kKeep);

}  // namespace pointserve::gpu
