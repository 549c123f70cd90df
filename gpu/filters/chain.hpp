#pragma once

#include "gpu/filters/step.hpp"

namespace pointserve::gpu {

inline constexpr size_t kMaxSteps = 64;

// Runs the steps in order. InvalidArgument names the step at fault by its position.
//
// If the result will only be copied out to `destination`, and never read, it may be made there.
Filtered filter(Executor& executor, const Cloud& cloud, std::span<const Step> steps,
                std::span<std::byte> destination = {});

}  // namespace pointserve::gpu
