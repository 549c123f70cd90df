#pragma once

#include "gpu/image/corner.hpp"

namespace pointserve::gpu::host {

// The corners in order, as one list for each band of rows.
std::vector<std::vector<Corner>> find_corners(std::span<const Level> levels,
                                              const CornerSearch& search);

}  // namespace pointserve::gpu::host
