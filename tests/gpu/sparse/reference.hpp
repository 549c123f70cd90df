#pragma once

#include <array>
#include <map>
#include <vector>

#include "gpu/sparse/network_spec.hpp"
#include "tests/gpu/host_cloud.hpp"

// Sparse networks from their definitions, in float64 on ordered maps.
namespace pointserve::gpu::reference {

using Coordinate = std::array<int32_t, 4>;  // Batch, z, y, x.
using Tensor = std::map<Coordinate, std::vector<double>>;

Tensor voxelize(const HostCloud& cloud, const Voxelization& voxelization);

struct Result {
  std::vector<Tensor> outputs;
  // For each layer.
  std::vector<uint32_t> sites;
  std::vector<uint64_t> pairs;
};

Result run(const NetworkSpec& spec, Tensor tensor);

}  // namespace pointserve::gpu::reference
