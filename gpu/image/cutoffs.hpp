#pragma once

#include "gpu/image/ranking.hpp"

namespace pointserve::gpu {

// The search for each level's cutoff: the key of the last corner that its quota admits.
struct CutoffSearch {
  static constexpr uint64_t kAdmitAll = 0;
  static constexpr uint64_t kAdmitNone = ~uint64_t{0};

  Corners corners;
  Ties ties;
  uint64_t* cutoffs;

  // Higher for a better corner. The low half is zero unless ties are to be broken.
  POINTSERVE_HD uint64_t key(const Corner& corner) const {
    return uint64_t{ordered_bits(corner.score)} << 32 |
           (ties == Ties::kScatter ? scramble(corner) : 0);
  }

 private:
  // Every step can be undone, so no two positions give the same number.
  POINTSERVE_HD static uint32_t scramble(const Corner& corner) {
    constexpr uint32_t kOddMultiplier = 0x9e3779b1;
    uint32_t hash = (uint32_t{corner.y} << 16 | corner.x) * kOddMultiplier;
    hash = (hash ^ hash >> 15) * kOddMultiplier;
    return hash ^ hash >> 15;
  }
};

}  // namespace pointserve::gpu
