#pragma once

// The methods for clouds. A factor says what pulls one source point, and the solver does the rest.

#include "gpu/registration/solver.hpp"
#include "gpu/registration/surface.hpp"

namespace pointserve::gpu {

// GICP (Segal, Haehnel and Thrun, 2009) takes a point for a thin disc, so its normal is all that
// needs storing. This is the weight between two discs, from the outer products of their normals.
POINTSERVE_HD Sym3<float> disc_weight(const Sym3<float>& source, const Sym3<float>& target) {
  constexpr float kThickness = 1e-3F;  // As a share of the variance in the disc's plane.
  return (Sym3<float>::diagonal(2) - (source + target) * (1 - kThickness)).inverse() *
         (2 * kThickness);
}

struct SourcePoints {
  const Point* points;
  const Point* normals;

  POINTSERVE_HD Vec3f point(uint32_t i) const { return points[i]; }
  POINTSERVE_HD Sym3<float> disc(uint32_t i, const Round& round) const {
    return Sym3<float>::outer(round.pose.rotation * Vec3f(normals[i]));
  }
};

// Point-to-point, point-to-plane and GICP: each point is drawn to the target's nearest.
struct NearestFactor {
  Method method;
  SourcePoints source;
  const Point* target_points;
  const Point* target_normals;
  const uint32_t* matches;

  POINTSERVE_HD Pull pull(uint32_t i, Vec3f moved, const Round& round) const {
    const uint32_t match = matches[i];
    if (match == kNoIndex) return {};
    const Vec3f residual = Vec3f(target_points[match]) - moved;
    if (squared_norm(residual) > round.reach * round.reach) return {};
    Pull pull;
    pull.add(residual, weight(i, match, round), round.kernel);
    return pull;
  }

  POINTSERVE_HD Sym3<float> weight(uint32_t i, uint32_t match, const Round& round) const {
    if (method == Method::kIcp) return Sym3<float>::diagonal(1);
    const auto plane = Sym3<float>::outer(target_normals[match]);
    return method == Method::kPointToPlane ? plane : disc_weight(source.disc(i, round), plane);
  }
};

// Voxelised GICP (Koide, Yokozuka, Oishi and Banno, 2021): each point is drawn to a cell's mean
// disc. Of the cells around it that is the nearest, which reaches further than its own cell would.
struct VgicpFactor {
  SourcePoints source;
  Cells cells;

  POINTSERVE_HD Pull pull(uint32_t i, Vec3f moved, const Round& round) const {
    const Cell* nearest = nullptr;
    float least = kInfinity;
    cells.around(moved, [&](const Cell& cell) {
      const float distance = squared_norm(cell.mean - moved);
      if (distance < least) nearest = &cell;
      least = lesser(least, distance);
    });
    Pull pull;
    if (nearest != nullptr) {
      pull.add(nearest->mean - moved, disc_weight(source.disc(i, round), nearest->shape),
               round.kernel);
    }
    return pull;
  }
};

// The normal distributions transform (Magnusson, 2009): each point is drawn to the Gaussians around
// it. The slope of its score is Welsch's kernel.
struct NdtFactor {
  SourcePoints source;
  Cells cells;

  POINTSERVE_HD Pull pull(uint32_t /*i*/, Vec3f moved, const Round& round) const {
    Pull pull;
    cells.around(moved,
                 [&](const Cell& cell) { pull.add(cell.mean - moved, cell.shape, round.kernel); });
    return pull;
  }
};

}  // namespace pointserve::gpu
