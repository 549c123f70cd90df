#pragma once

#include "gpu/math/vector.hpp"
#include "gpu/runtime/atomics.hpp"
#include "gpu/segmentation/contended.hpp"

namespace pointserve::gpu {

// A box that many threads can grow, held as integers that order like the floats.
class AtomicBox {
 public:
  POINTSERVE_HD AtomicBox() {
    for (uint32_t axis = 0; axis < 3; ++axis) {
      min_[axis] = ordered_bits(kInfinity);
      max_[axis] = ordered_bits(-kInfinity);
    }
  }

  POINTSERVE_HD void merge(const Box<float>& box) {
    // Looking first spares most of the atomics.
    Vec3<uint32_t> min{recent_value(min_), recent_value(min_ + 1), recent_value(min_ + 2)};
    Vec3<uint32_t> max{recent_value(max_), recent_value(max_ + 1), recent_value(max_ + 2)};
    POINTSERVE_UNROLL
    for (uint32_t axis = 0; axis < 3; ++axis) {
      if (ordered_bits(box.min[axis]) < min[axis])
        atomic_min(min_ + axis, ordered_bits(box.min[axis]));
      if (ordered_bits(box.max[axis]) > max[axis])
        atomic_max(max_ + axis, ordered_bits(box.max[axis]));
    }
  }

  // Once no thread is growing it.
  POINTSERVE_HD Box<float> get() const {
    return {{from_ordered_bits(min_[0]), from_ordered_bits(min_[1]), from_ordered_bits(min_[2])},
            {from_ordered_bits(max_[0]), from_ordered_bits(max_[1]), from_ordered_bits(max_[2])}};
  }

 private:
  uint32_t min_[3];
  uint32_t max_[3];
};

}  // namespace pointserve::gpu
