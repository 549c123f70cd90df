#pragma once

#include "gpu/runtime/executor.hpp"

namespace pointserve::gpu {

// For each i from 0 to `count`, both included, the sum of the values before it. Sums that would
// overflow stay at the largest uint32_t.
const uint32_t* running_sums(Executor& executor, Count count, const uint32_t* values);

}  // namespace pointserve::gpu
