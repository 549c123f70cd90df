#pragma once

#include "gpu/math/vector.hpp"

namespace pointserve::gpu {

// How far along a Hilbert curve through a cube of 2^bits cells a side the cell is, for at most 21
// bits. Unlike Morton order the curve never jumps, so a run of it has a tight box.
// The method is Skilling's, "Programming the Hilbert curve" (2004).
POINTSERVE_HD uint64_t hilbert_index(Vec3<uint32_t> cell, uint32_t bits) {
  auto [x, y, z] = cell;
  uint64_t gray = 0;
  for (uint32_t level = bits; level-- > 0;) {
    const uint32_t bx = (x >> level) & 1;
    const uint32_t by = (y >> level) & 1;
    const uint32_t bz = (z >> level) & 1;
    gray = gray << 3 | bx << 2 | by << 1 | bz;

    // Turn the sub-cube into the curve's standard position: for each axis, mirror x if the axis's
    // bit is set, and otherwise swap the axis with x.
    x ^= 0 - bx;
    const uint32_t swap_y = (x ^ y) & (by - 1);
    x ^= swap_y | (0 - by);
    y ^= swap_y;
    const uint32_t swap_z = (x ^ z) & (bz - 1);
    x ^= swap_z | (0 - bz);
    z ^= swap_z;
  }
  for (uint32_t shift = 1; shift < 64; shift *= 2) gray ^= gray >> shift;
  return gray;
}

}  // namespace pointserve::gpu
