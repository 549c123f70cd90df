#pragma once

// A 2D lidar's scan, all at one z. Its points are no floor: they trace upright walls.

#include "gpu/math/symmetric.hpp"
#include "gpu/search/point_tree.hpp"

namespace pointserve::gpu {

// Whether the points of this covariance are a stretch of wall in such a scan.
POINTSERVE_HD bool traces_wall(const Sym3<double>& covariance, const PointTree::Summary& cloud) {
  if (covariance.zz != 0 || cloud.bulk.min.z != cloud.bulk.max.z) return false;
  // The product of the two variances, against their sum: one is under a tenth of the other.
  const double product = covariance.xx * covariance.yy - covariance.xy * covariance.xy;
  return product < 0.08 * covariance.trace() * covariance.trace();
}

// The covariance of that wall, were it as tall as it is long.
POINTSERVE_HD Sym3<double> raised(Sym3<double> covariance) {
  covariance.zz = covariance.trace();
  return covariance;
}

}  // namespace pointserve::gpu
