#pragma once

#include "gpu/math/rigid.hpp"
#include "gpu/registration/normal_equations.hpp"
#include "gpu/search/point_tree.hpp"

namespace pointserve::gpu {

// Generalised ICP (Segal, Haehnel and Thrun, 2009). Each point is a thin disc, of variance 1 in its
// plane and kThickness across it, so its normal is all that needs storing.
struct GicpFactor {
  static constexpr float kThickness = 1e-3F;

  const Point* source_normals;
  const Point* target_normals;

  POINTSERVE_HD Sym3<float> weight(uint32_t source, uint32_t target,
                                   const Mat3<float>& rotation) const {
    const Sym3<float> across = Sym3<float>::outer(rotation * Vec3f(source_normals[source])) +
                               Sym3<float>::outer(target_normals[target]);
    return (Sym3<float>::diagonal(2) - across * (1 - kThickness)).inverse();
  }
};

}  // namespace pointserve::gpu
