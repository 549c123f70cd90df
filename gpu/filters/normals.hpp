#pragma once

#include "gpu/filters/step.hpp"

namespace pointserve::gpu {

struct Normals {
  static constexpr size_t kAddedBytes = 4 * sizeof(float);

  uint32_t neighbors = 0;
  std::optional<Vec3d> viewpoint;
};

Filtered apply(Executor& executor, const Cloud& cloud, const Normals& step);

}  // namespace pointserve::gpu
