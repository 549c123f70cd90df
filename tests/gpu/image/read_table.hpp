#pragma once

#include "gpu/runtime/executor.hpp"
#include "gpu/runtime/lookup_table.hpp"

namespace pointserve::gpu {

// Each of the table's first words twice, as a kernel reads it by index and by texture.
const uint32_t* read_both_ways(Executor& executor, const LookupTable& table, Count words);

}  // namespace pointserve::gpu
