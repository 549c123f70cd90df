#pragma once

#include "gpu/image/corner.hpp"

// Ways to keep the strongest corners. Those that are kept stay in order.
namespace pointserve::gpu {

// How many corners each level may keep.
struct Quotas {
  uint32_t of_level[kMaxLevels] = {};
};

enum class Ties {
  kKeep,     // Corners that score the same as the last one stay too.
  kScatter,  // Among equals a hash of the position decides, so no part of the image is favoured.
};

Corners keep_best(Executor& executor, const Corners& corners, const Quotas& quotas, Ties ties);

// Square cells over the first level, in each of which the corners of all levels compete.
struct CellLimit {
  uint32_t cell_size;
  uint32_t max_per_cell;
};

// For FAST's scores. Ties go to the earlier corner.
Corners keep_best_of_cells(Executor& executor, const Corners& corners, const Pyramid& pyramid,
                           const CellLimit& limit);

}  // namespace pointserve::gpu
