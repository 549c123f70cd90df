#pragma once

#include "gpu/image/descriptor.hpp"
#include "gpu/runtime/lookup_table.hpp"

namespace pointserve::gpu {

// The two offsets from a keypoint whose brightness one bit of its descriptor compares.
struct SamplePair {
  int8_t x0, y0, x1, y1;

  POINTSERVE_HD static SamplePair unpack(uint32_t word) {
    return {static_cast<int8_t>(word), static_cast<int8_t>(word >> 8),
            static_cast<int8_t>(word >> 16), static_cast<int8_t>(word >> 24)};
  }
};

// ORB's sampling pattern on a device: one SamplePair in each word.
class OrbPattern {
 public:
  // No sample is further than this along x or y, however the pattern is turned.
  static constexpr int kReach = 18;

  explicit OrbPattern(Device& device);

  LookupTable::View view() const { return table_.view(); }

 private:
  LookupTable table_;
};

}  // namespace pointserve::gpu
