#pragma once

#include "gpu/runtime/program.hpp"
#include "gpu/sparse/convolution.hpp"

namespace pointserve::gpu::cuda {

// The weights as fp16, in the order in which the kernel's lanes read them.
std::vector<std::uint16_t> in_fragments(const ConvolutionSpec& spec);

// For fp16 features, and weights from in_fragments().
void convolve(Program& program, const Convolution& layer);

}  // namespace pointserve::gpu::cuda
