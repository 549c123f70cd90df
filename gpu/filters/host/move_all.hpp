#pragma once

#include "gpu/filters/point_rules.hpp"

namespace pointserve::gpu::host {

// Copies float32 rows and moves their points, in one pass that expects to drop none. Returns false,
// leaving `output` unfinished, if a point is not finite.
bool move_all(const Rows& rows, uint32_t count, const MoveRule& rule, std::byte* output);

}  // namespace pointserve::gpu::host
