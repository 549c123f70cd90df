#pragma once

#include "gpu/registration/robust_kernel.hpp"
#include "gpu/registration/twist.hpp"

namespace pointserve::gpu {

// What draws one source point to the target. Each residual runs from the point to where it should
// be, and costs residual^T weight residual. No weight has an eigenvalue above 1, so the cost is a
// squared distance, whatever the method.
struct Pull {
  Sym3<float> stiffness;
  Vec3f force;
  bool paired = false;

  POINTSERVE_HD void add(Vec3f residual, const Sym3<float>& weight, const RobustKernel& kernel) {
    const Vec3f plain = weight * residual;
    const float share = kernel.weight(dot(residual, plain));
    stiffness = stiffness + weight * share;
    force = force + plain * share;
    paired = true;
  }
};

// The Gauss-Newton system for a twist of the source in the target's frame. A pivot amid the points
// keeps it well conditioned in float32.
template <class T>
struct NormalEquations {
  TwistForm<T> hessian;
  Vec3<T> torque;
  Vec3<T> force;
  T pairs = 0;

  // `arm` runs from the pivot to the moved source point.
  POINTSERVE_HD void add(Vec3f arm, const Pull& pull) {
    hessian.add(arm, pull.stiffness);
    torque = torque + cross(arm, pull.force);
    force = force + pull.force;
    pairs += 1;
  }
};

}  // namespace pointserve::gpu
