#pragma once

#include "gpu/cloud/cloud.hpp"
#include "gpu/primitives/groups.hpp"
#include "gpu/search/cell_key.hpp"

namespace pointserve::gpu {

// Drivers write (0, 0, 0) where a beam had no return.
enum class NoReturns { kOrdinary, kDropped };

// A cloud's finite points, gathered by cell. Cells are ordered by z, then y, then x.
Groups group_by_cell(Executor& executor, const Cloud& cloud, const CellRule& rule,
                     NoReturns no_returns = NoReturns::kOrdinary);

}  // namespace pointserve::gpu
