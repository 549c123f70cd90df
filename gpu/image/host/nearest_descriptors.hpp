#pragma once

#include "gpu/image/nearest_descriptors.hpp"

namespace pointserve::gpu::host {

void find_nearest(const NearestDescriptors& job);

}  // namespace pointserve::gpu::host
