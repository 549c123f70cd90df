#pragma once

#include <vector>

#include "gpu/image/image.hpp"

namespace pointserve::gpu {

inline constexpr uint32_t kMaxLevels = 16;

struct Level {
  Image grey;
  Image mask;       // Without pixels if there is none.
  float scale = 1;  // Multiplies its coordinates into the first level's.

  POINTSERVE_HD bool allows(uint32_t x, uint32_t y) const {
    return mask.pixels == nullptr || mask.row(y)[x] != 0;
  }
};

struct Pyramid {
  std::vector<Level> levels;
  const Level* device_levels;
};

struct PyramidShape {
  uint32_t levels;
  float scale_factor;
  uint32_t min_side;  // Further levels that would be smaller are left out.
};

// Resizes each level from the one before, as OpenCV's INTER_LINEAR_EXACT. A level's mask allows a
// pixel only if all that it is made from are allowed.
Pyramid build_pyramid(Executor& executor, const Level& first, const PyramidShape& shape);

}  // namespace pointserve::gpu
