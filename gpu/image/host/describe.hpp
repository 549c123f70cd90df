#pragma once

#include "gpu/image/orb.hpp"

namespace pointserve::gpu::host {

void describe(const Description& job, LookupTable::View pattern);

}  // namespace pointserve::gpu::host
