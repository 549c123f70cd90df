#pragma once

#include "gpu/filters/step.hpp"

namespace pointserve::gpu {

inline constexpr size_t kMaxSteps = 64;

// Runs the steps in order. InvalidArgument names the step at fault by its position.
Filtered filter(Executor& executor, const Cloud& cloud, std::span<const Step> steps);

}  // namespace pointserve::gpu
