#pragma once

#include "gpu/math/symmetric.hpp"
#include "gpu/primitives/sums.hpp"

namespace pointserve::gpu {

// One pair's part of the cost: residual^T weight residual, where the residual is the target point
// minus the moved source point.
struct Term {
  Vec3f residual;
  Sym3<float> weight;
};

// The Gauss-Newton system for a small motion of the source in the target's frame: a rotation about
// a pivot, then a translation. A pivot amid the points keeps it well conditioned in float32.
struct NormalEquations : Sums<kPacked6x6 + 6 + 2 + 9> {
  static constexpr uint32_t kGradient = kPacked6x6;
  static constexpr uint32_t kPairs = kGradient + 6;
  static constexpr uint32_t kSquaredDistance = kPairs + 1;
  static constexpr uint32_t kArmMoments = kPairs + 2;  // x, y, z, xx, xy, xz, yy, yz, zz.

  // `arm` runs from the pivot to the moved source point.
  POINTSERVE_HD void add(Vec3f arm, const Term& term) {
    // The point moves by J [rotation, translation], with J = [-skew(arm), I]. These are the
    // columns of weight J; J^T v is then [arm x v, v].
    const Sym3<float>& w = term.weight;
    const Vec3f columns[6] = {w.row_z() * arm.y - w.row_y() * arm.z,
                              w.row_x() * arm.z - w.row_z() * arm.x,
                              w.row_y() * arm.x - w.row_x() * arm.y,
                              w.row_x(),
                              w.row_y(),
                              w.row_z()};
    POINTSERVE_UNROLL
    for (uint32_t row = 0; row < 6; ++row) {
      const Vec3f turned = cross(arm, columns[row]);
      POINTSERVE_UNROLL
      for (uint32_t column = 0; column <= row; ++column) {
        at[packed_index(row, column)] += column < 3 ? turned[column] : columns[row][column - 3];
      }
      at[kGradient + row] += dot(columns[row], term.residual);
    }
    at[kPairs] += 1;
    at[kSquaredDistance] += squared_norm(term.residual);
    const auto [xx, xy, xz, yy, yz, zz] = Sym3<float>::outer(arm);
    const float moments[9] = {arm.x, arm.y, arm.z, xx, xy, xz, yy, yz, zz};
    POINTSERVE_UNROLL
    for (uint32_t i = 0; i < 9; ++i) at[kArmMoments + i] += moments[i];
  }
};

}  // namespace pointserve::gpu
