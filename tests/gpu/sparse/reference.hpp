#pragma once

#include <array>
#include <map>
#include <random>
#include <vector>

#include "gpu/sparse/network_spec.hpp"
#include "tests/gpu/host_cloud.hpp"

// Sparse networks from their definitions, in float64 on ordered maps.
namespace pointserve::gpu::reference {

using Coordinate = std::array<int32_t, 4>;  // Batch, z, y, x.
using Tensor = std::map<Coordinate, std::vector<double>>;

Tensor voxelize(const HostCloud& cloud, const Voxelization& voxelization);

// The output of the last of a sequence of layers.
Tensor run(const NetworkSpec& spec, Tensor tensor);

// With seeded weights, bias and BatchNorm, and ReLU.
ConvolutionSpec random_layer(std::mt19937& random, const Window& window, uint32_t in, uint32_t out);

}  // namespace pointserve::gpu::reference
