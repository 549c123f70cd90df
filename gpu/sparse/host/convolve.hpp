#pragma once

#include "gpu/sparse/layers.hpp"

namespace pointserve::gpu::host {

void convolve(const Convolution& layer);

}  // namespace pointserve::gpu::host
