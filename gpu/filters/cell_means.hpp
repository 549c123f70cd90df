#pragma once

#include "gpu/cloud/subset.hpp"
#include "gpu/primitives/groups.hpp"

namespace pointserve::gpu {

// Writes one row for each of `count` cells: those in `chosen`, or all if that is null. Measurements
// are averaged, colour by channel; identifiers and padding come from the cell's first point.
void write_cell_means(Executor& executor, const Layout& layout, const Groups& cells,
                      const uint32_t* chosen, Count count, const PointCopier& copier);

}  // namespace pointserve::gpu
