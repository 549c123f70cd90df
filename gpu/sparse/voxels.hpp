#pragma once

#include "gpu/cloud/scalar.hpp"
#include "gpu/sparse/sites.hpp"

namespace pointserve::gpu {

// Coordinates and features on the device, as a client sent them.
struct VoxelTensors {
  const Site* coords;
  const std::byte* features;
  ScalarType feature_type;
  uint32_t rows;
  uint32_t channels;
  // Sizes keys and buffers. It starts as a guess, which the device checks.
  uint32_t batches;
};

// Uploads int32 [rows, 4] and float32 or float16 [rows, channels] from staged or shared bytes.
// Throws InvalidArgument if the sizes disagree.
VoxelTensors upload_voxels(Executor& executor, std::span<const std::byte> coords,
                           std::span<const std::byte> features, ScalarType feature_type,
                           uint32_t channels);

// The coordinates that a network accepts.
struct InputSpace {
  Grid grid;
  uint32_t max_batches;
};

// What the device found wrong with a client's coordinates.
struct VoxelFaults {
  uint32_t first_outside = kNoIndex;
  uint32_t first_duplicate = kNoIndex;
  uint32_t missed_batches = 0;  // The true number of batches, if the guess was too low.

  void throw_if_any(const InputSpace& space) const;
};

// A network's input.
struct Voxels {
  Sites sites;
  const std::byte* features;
  ScalarType feature_type;
  Count before_cap;  // More than the sites if the model keeps only so many.
  // For each site, its row in `features` and in the client's tensors. Null if in site order.
  const uint32_t* rows = nullptr;
  const VoxelFaults* faults = nullptr;  // A variable, if there can be any.
};

Voxels sort_voxels(Executor& executor, VoxelTensors tensors, const InputSpace& space);

}  // namespace pointserve::gpu
