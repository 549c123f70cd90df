#pragma once

#include "gpu/math/rigid.hpp"
#include "gpu/registration/surface.hpp"

namespace pointserve::gpu {

struct LocalMapLimits {
  double leaf;
  double max_range;
  uint32_t max_points;
};

// The surfaces around a moving sensor: a point and its normal for each voxel, the newest first.
struct LocalMap {
  Surface surface;
  const float* ranges;  // From how far each point was seen.
  // Of its local coordinates, in the world. It follows the sensor, so float32 always suffices.
  Vec3d origin;
  Count size;  // For the host, which cannot read the tree's.

  Cloud cloud() const;
};

// A scan, and where it belongs.
struct PlacedScan {
  Surface surface;
  // On the device: from the scan's local coordinates to the world's, less `pose_origin`.
  const Pose* pose;
  Vec3d pose_origin;
  Vec3d sensor;  // In the world, roughly.
};

size_t local_map_bytes(const LocalMapLimits& limits);

// Builds the map that `old`, if there is one, becomes with the scan. `storage` is local_map_bytes()
// of device memory, apart from `old`, which stays as it is.
LocalMap extend_map(Executor& executor, const LocalMap* old, const PlacedScan& scan,
                    const LocalMapLimits& limits, std::byte* storage);

}  // namespace pointserve::gpu
