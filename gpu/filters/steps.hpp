#pragma once

#include <limits>
#include <string>
#include <variant>

#include "gpu/cloud/cloud.hpp"

// The steps of a filter chain. proto/pointserve/v1/filter.proto says what each one means.

namespace pointserve::gpu {

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();

struct PassThrough {
  std::string field;
  double min = -kUnbounded;
  double max = kUnbounded;
  bool invert = false;
};

struct VoxelGrid {
  double leaf = 0;
  uint32_t min_points = 0;
};

using Step = std::variant<PassThrough, VoxelGrid>;

struct StepReport {
  uint32_t points_in = 0;
  uint32_t points_out = 0;
  uint32_t non_finite = 0;
};

// A cloud after some steps, with a report for each.
struct Filtered {
  Cloud cloud;
  std::vector<Pending<StepReport>> reports;
};

}  // namespace pointserve::gpu
