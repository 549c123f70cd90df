#pragma once

#include "gpu/runtime/device.hpp"
#include "gpu/sparse/network_spec.hpp"

namespace pointserve::gpu {

// Kernels work on strips of this many output channels.
inline constexpr uint32_t kStrip = 16;

// Bias and BatchNorm of one channel.
struct alignas(8) Affine {
  float scale;
  float shift;
};

// A layer's numbers on the device. Channels are padded with zeros, as those of Features are.
struct Weights {
  Block affine;
  // For a convolution: [tap][strip][input channel][kStrip].
  Block fp32;
  // The same, but each 16 input channels of a strip are in the order of tensor-core fragments.
  // Empty on the CPU, or if fp16 cannot hold the weights.
  Block fp16;
};

Weights prepare_weights(Device& device, const LayerSpec& spec, uint32_t out_channels);

}  // namespace pointserve::gpu
