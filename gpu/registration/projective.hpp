#pragma once

#include "gpu/registration/depth_pyramid.hpp"
#include "gpu/registration/solver.hpp"

namespace pointserve::gpu {

// KinectFusion's point-to-plane (Newcombe and others, 2011): each point is paired with the pixel of
// the target that it falls on.
struct ProjectiveFactor {
  DepthLevel source;
  DepthLevel target;

  struct Pair {
    Vec3f residual{kInfinity, 0, 0};
    Vec3f source_normal;  // In the target's frame.
    Vec3f target_normal;

    POINTSERVE_HD bool holds(float reach) const {
      constexpr float kLeastCosine = 0.7F;
      return squared_norm(residual) <= reach * reach &&
             dot(source_normal, target_normal) > kLeastCosine;
    }
  };

  POINTSERVE_HD Pair pair(uint32_t pixel, Vec3f moved, const Round& round) const {
    const Surfel own = source.surfels[pixel];
    const uint32_t match = target.camera.pixel_of(moved);
    if (own.depth == 0 || match == kNoIndex) return {};
    const Surfel other = target.surfels[match];
    if (other.depth == 0) return {};
    return {target.camera.point(match, other.depth) - moved, round.pose.rotation * own.normal,
            other.normal};
  }

  POINTSERVE_HD Pull pull(uint32_t pixel, Vec3f moved, const Round& round) const {
    const Pair found = pair(pixel, moved, round);
    Pull pull;
    if (found.holds(round.reach)) {
      pull.add(found.residual, Sym3<float>::outer(found.target_normal), round.kernel);
    }
    return pull;
  }
};

// The options' method must be kProjective.
Registration register_pyramids(Executor& executor, const DepthPyramid& source,
                               const DepthPyramid& target, const RegistrationOptions& options);

}  // namespace pointserve::gpu
