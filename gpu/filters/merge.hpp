#pragma once

#include "gpu/cloud/cloud.hpp"

namespace pointserve::gpu {

inline constexpr size_t kMaxMergedClouds = 16;

struct MergeInput {
  Cloud cloud;
  // The size of the cloud that its input indices count through.
  Count unfiltered;
};

// Joins clouds in order; FilterRequest.inputs in filter.proto says how. Throws InvalidArgument if
// two stamps are more than `max_skew` seconds apart.
Cloud merge(Executor& executor, std::span<const MergeInput> given, double max_skew);

}  // namespace pointserve::gpu
