#pragma once

#include <cmath>

#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

// Lessens the say of pairs that are further apart than `scale`.
struct RobustKernel {
  // The numbers are those of the API.
  enum class Kind : uint32_t { kNone = 1, kHuber, kCauchy, kGemanMcClure, kWelsch };

  Kind kind = Kind::kNone;
  float scale = 1;

  // The slope of the kernel's cost against the squared distance.
  POINTSERVE_HD float weight(float squared_distance) const {
    if (kind == Kind::kNone) return 1;
    const float ratio = squared_distance / (scale * scale);
    if (kind == Kind::kHuber) return ratio <= 1 ? 1 : 1 / std::sqrt(ratio);
    if (kind == Kind::kWelsch) return std::exp(-ratio);
    const float cauchy = 1 / (1 + ratio);
    return kind == Kind::kCauchy ? cauchy : cauchy * cauchy;
  }
};

}  // namespace pointserve::gpu
