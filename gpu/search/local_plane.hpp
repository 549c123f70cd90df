#pragma once

#include "gpu/math/symmetric.hpp"
#include "gpu/search/point_tree.hpp"

namespace pointserve::gpu {

struct LocalPlane {
  Vec3f normal;     // Of unit length, and of either sign.
  float curvature;  // The share of the variance that lies along the normal.
};

// Of the points in a row of find_nearest's indices.
POINTSERVE_HD Sym3<double> local_covariance(const Point* points, const uint32_t* neighbors,
                                            uint32_t k) {
  if (neighbors[0] == kNoIndex) return {};
  // Offsets from a neighbour are small, so their moments do not cancel.
  const Vec3f reference = points[neighbors[0]];
  Vec3d sum;
  Sym3<double> squares;
  uint32_t found = 0;
  // An absent neighbour reads as the reference, which adds nothing, so that no load waits on a
  // branch.
  POINTSERVE_UNROLL_BY(10)
  for (uint32_t j = 0; j < k; ++j) {
    const bool exists = neighbors[j] != kNoIndex;
    const Point point = points[neighbors[exists ? j : 0]];
    const Vec3d offset = point.as<double>() - reference.as<double>();
    sum = sum + offset;
    squares = squares + Sym3<double>::outer(offset);
    found += exists ? 1 : 0;
  }
  const double share = 1.0 / found;
  return (squares - Sym3<double>::outer(sum) * share) * share;
}

POINTSERVE_HD LocalPlane fit_local_plane(const Point* points, const uint32_t* neighbors,
                                         uint32_t k) {
  const Sym3<double> scatter = local_covariance(points, neighbors, k);
  const EigenPair least = smallest_eigenpair(scatter);
  return {least.vector.as<float>(),
          least.value > 0 ? static_cast<float>(least.value / scatter.trace()) : 0};
}

}  // namespace pointserve::gpu
