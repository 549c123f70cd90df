#pragma once

#include "gpu/runtime/device.hpp"
#include "gpu/sparse/features.hpp"
#include "gpu/sparse/network_spec.hpp"

namespace pointserve::gpu {

// A layer's numbers on the device, arranged for each kernel that can run it.
struct ConvolutionWeights {
  uint32_t taps;
  bool relu;
  Block fp32;    // In strips of output channels.
  Block fp16;    // In tensor-core fragments. Empty on the CPU, or if a weight does not fit fp16.
  Block affine;  // For each padded output channel: bias and BatchNorm as one scale and shift.
};

struct alignas(8) Affine {
  float scale;
  float shift;
};

// What a kernel needs to run a layer.
struct Convolution {
  const std::byte* weights;
  const Affine* affine;
  const uint32_t* neighbors;
  uint32_t taps;
  bool relu;
  Features input;
  Features output;

  // What follows the sum. NaN stays NaN, as in PyTorch, so ReLU hides no overflow.
  POINTSERVE_HD float activate(float sum, uint32_t channel) const {
    const Affine own = affine[channel];
    const float value = sum * own.scale + own.shift;
    return relu && value < 0 ? 0 : value;
  }
};

ConvolutionWeights prepare_weights(Device& device, const ConvolutionSpec& spec);

// Each output site sums its taps in order, so the result is repeatable and needs no atomics.
void convolve(Executor& executor, const ConvolutionWeights& weights, const uint32_t* neighbors,
              const Features& input, const Features& output);

}  // namespace pointserve::gpu
