#pragma once

#include "gpu/math/vector.hpp"
#include "gpu/segmentation/contended.hpp"

namespace pointserve::gpu {

// A box that many threads can grow, held as integers that order like the floats.
class AtomicBox {
 public:
  POINTSERVE_HD AtomicBox() {
    for (uint32_t axis = 0; axis < 3; ++axis) {
      min_[axis] = ordered(kInfinity);
      max_[axis] = ordered(-kInfinity);
    }
  }

  POINTSERVE_HD void merge(const Box<float>& box) {
    // Looking first spares most of the atomics.
    Vec3<uint32_t> min{recent_value(min_), recent_value(min_ + 1), recent_value(min_ + 2)};
    Vec3<uint32_t> max{recent_value(max_), recent_value(max_ + 1), recent_value(max_ + 2)};
    POINTSERVE_UNROLL
    for (uint32_t axis = 0; axis < 3; ++axis) {
      if (ordered(box.min[axis]) < min[axis]) atomic_min(min_ + axis, ordered(box.min[axis]));
      if (ordered(box.max[axis]) > max[axis]) atomic_max(max_ + axis, ordered(box.max[axis]));
    }
  }

  // Once no thread is growing it.
  POINTSERVE_HD Box<float> get() const {
    return {{real(min_[0]), real(min_[1]), real(min_[2])},
            {real(max_[0]), real(max_[1]), real(max_[2])}};
  }

 private:
  static constexpr uint32_t kSign = 1U << 31;

  POINTSERVE_HD static uint32_t ordered(float value) {
    const auto bits = bits_as<uint32_t>(value);
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  }
  POINTSERVE_HD static float real(uint32_t bits) {
    return bits_as<float>((bits & kSign) != 0 ? bits & ~kSign : ~bits);
  }

  uint32_t min_[3];
  uint32_t max_[3];
};

}  // namespace pointserve::gpu
