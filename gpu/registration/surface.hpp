#pragma once

#include "gpu/cloud/cloud.hpp"
#include "gpu/registration/cells.hpp"

namespace pointserve::gpu {

struct SurfaceOptions {
  double leaf = 0;
  uint32_t neighbors = 0;  // For each normal; 0 for no normals.
  CellShape cells = CellShape::kNone;
  double cell_edge = 0;

  auto operator<=>(const SurfaceOptions&) const = default;
};

// A cloud made ready for registration: downsampled, indexed, and with what its method needs.
struct Surface {
  PointTree tree;
  const Point* normals;
  Cells cells;
};

// The usable points of a cloud, one for each leaf unless that is 0.
Cloud downsample(Executor& executor, Cloud cloud, double leaf);

size_t surface_bytes(const Cloud& cloud, const SurfaceOptions& options);

// `storage` is surface_bytes() of device memory, aligned like any allocation. The surface refers
// to nothing outside it.
Surface build_surface(Executor& executor, const Cloud& cloud, const SurfaceOptions& options,
                      std::byte* storage);

}  // namespace pointserve::gpu
