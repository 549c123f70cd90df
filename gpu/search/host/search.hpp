#pragma once

#include "gpu/search/nearest.hpp"

namespace pointserve::gpu::host {

// Answers queries `begin` to `end` on this thread.
void answer(const NearestSearch& search, uint32_t begin, uint32_t end);
void answer(const RadiusSearch& search, uint32_t begin, uint32_t end);

}  // namespace pointserve::gpu::host
