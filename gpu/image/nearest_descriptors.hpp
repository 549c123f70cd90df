#pragma once

#include "gpu/image/descriptor.hpp"

namespace pointserve::gpu {

// A distance above an index, so that the least is the nearest and, among equals, the first.
struct Candidate {
  static constexpr uint32_t kIndexBits = 23;
  static constexpr uint32_t kNone = kNoIndex;

  POINTSERVE_HD static uint32_t of(uint32_t distance, uint32_t index) {
    return distance << kIndexBits | index;
  }
  POINTSERVE_HD static uint32_t distance(uint32_t candidate) { return candidate >> kIndexBits; }
  POINTSERVE_HD static uint32_t index(uint32_t candidate) { return candidate % (1U << kIndexBits); }
};

struct NearestTwo {
  uint32_t first = Candidate::kNone;
  uint32_t second = Candidate::kNone;

  POINTSERVE_HD void offer(uint32_t candidate) {
    second = lesser(second, greater(first, candidate));
    first = lesser(first, candidate);
  }
};

// The job of measuring every pair once, for both directions.
struct NearestDescriptors {
  Descriptors query;
  Descriptors train;
  NearestTwo* of_query;
  uint32_t* of_train;  // Candidates, which start as none. Null if they are not wanted.
};

}  // namespace pointserve::gpu
