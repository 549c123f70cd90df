#pragma once

#include "gpu/sparse/network.hpp"

namespace pointserve::gpu {

// See ComputeBound in status.proto.
struct ComputeBound {
  uint32_t size;
  double network_seconds;
  double voxelization_seconds;
};

// A solid block, whose sites have the most neighbours. Fewer if the grid is too small.
std::vector<Site> packed_sites(Grid grid, uint32_t count);

// Times the network on the costliest inputs of each size, and adds a margin. Sizes double up to
// 2^20; those that would take too long or need more than `memory_bytes` are extrapolated. It runs
// on an executor of its own, whose memory is freed on return.
std::vector<ComputeBound> calibrate(Device& device, const Network& network, size_t memory_bytes);

// For so many voxels, made of so many points or of none. Nothing if that is beyond the last size.
std::optional<double> bound_seconds(std::span<const ComputeBound> bounds, uint32_t voxels,
                                    uint64_t points);

}  // namespace pointserve::gpu
