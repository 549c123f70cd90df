#pragma once

#include "gpu/cloud/cloud.hpp"
#include "gpu/search/point_tree.hpp"

namespace pointserve::gpu {

struct SurfaceOptions {
  double leaf = 0.25;
  uint32_t neighbors = 10;

  auto operator<=>(const SurfaceOptions&) const = default;
};

// A cloud made ready for registration: downsampled, indexed, and with a normal at every point.
struct Surface {
  PointTree tree;
  const Point* normals;
};

size_t surface_bytes(const Cloud& cloud);

// `storage` is surface_bytes(cloud) of device memory, aligned like any allocation. The surface
// refers to nothing outside it.
Surface build_surface(Executor& executor, const Cloud& cloud, const SurfaceOptions& options,
                      std::byte* storage);

}  // namespace pointserve::gpu
