#pragma once

#include "gpu/cloud/cloud.hpp"
#include "gpu/math/rigid.hpp"
#include "gpu/sparse/network_spec.hpp"
#include "gpu/sparse/voxels.hpp"

namespace pointserve::gpu {

struct Sweep {
  Cloud cloud;
  // Into the grid's frame. With one, points at exactly (0, 0, 0) are no-returns, and dropped.
  std::optional<Pose> pose;
  // In seconds. Without one, a time lag is a field like any other.
  std::optional<double> time_lag;
};

using Sweeps = std::vector<Sweep>;
inline constexpr uint32_t kMaxSweeps = 64;

// Of the sweeps' points, in the order given.
Voxels voxelize(Executor& executor, const Sweeps& sweeps, const Voxelization& voxelization,
                Grid grid);

}  // namespace pointserve::gpu
