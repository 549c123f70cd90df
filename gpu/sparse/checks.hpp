#pragma once

#include "gpu/sparse/network_spec.hpp"

// What a network's numbers must satisfy. Each throws InvalidArgument.

namespace pointserve::gpu {

void check_channels(const char* name, uint32_t channels);
void check_voxelization(const Voxelization& voxelization, Grid grid, uint32_t channels);
void check_weight(const ConvolutionSpec& spec, uint32_t given_channels);
// The bias, BatchNorm and activation of a layer that gives this many channels.
void check_ending(const LayerSpec& spec, uint32_t channels);

}  // namespace pointserve::gpu
