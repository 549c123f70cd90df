#pragma once

#include "gpu/cloud/layout.hpp"
#include "gpu/math/vector.hpp"

namespace pointserve::gpu {

// Where a cloud's rows hold their normals, which must turn with the points.
struct NormalColumns {
  bool present = false;
  Column x, y, z;

  static NormalColumns of(const Layout& layout);

  POINTSERVE_HD Vec3d get(const std::byte* row) const {
    return {x.get(row), y.get(row), z.get(row)};
  }

  POINTSERVE_HD void set(std::byte* row, Vec3d normal) const {
    x.set(row, normal.x);
    y.set(row, normal.y);
    z.set(row, normal.z);
  }
};

}  // namespace pointserve::gpu
