#pragma once

#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

// A point and its squared distance, as one integer that sorts by distance and then by index. So
// ties go to the lower index, and a search has one right answer.
struct Neighbor {
  uint64_t key;

  POINTSERVE_HD static Neighbor at(float squared_distance, uint32_t index) {
    return {uint64_t{bits_as<uint32_t>(squared_distance)} << 32 | index};
  }

  // Sorts after every real point within that distance, and before every point beyond it.
  POINTSERVE_HD static Neighbor none_within(float squared_distance) {
    return at(squared_distance, kNoIndex);
  }

  POINTSERVE_HD uint32_t index() const { return static_cast<uint32_t>(key); }
  POINTSERVE_HD bool exists() const { return index() != kNoIndex; }
  POINTSERVE_HD float squared_distance() const {
    return bits_as<float>(static_cast<uint32_t>(key >> 32));
  }
  POINTSERVE_HD bool operator<(Neighbor other) const { return key < other.key; }
};

}  // namespace pointserve::gpu
