#pragma once

#include "gpu/runtime/program.hpp"
#include "gpu/sparse/layers.hpp"

namespace pointserve::gpu::cuda {

// Weights::fp16 from Weights::fp32.
std::vector<std::uint16_t> in_fragments(std::span<const float> strips);

void convolve(Program& program, const Convolution& layer);

}  // namespace pointserve::gpu::cuda
