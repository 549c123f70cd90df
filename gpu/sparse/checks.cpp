#include "gpu/sparse/checks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

void check_values(const char* name, const std::vector<float>& values, size_t expected) {
  if (values.size() != expected) {
    throw InvalidArgument(fmt::format("{} has {} values, not {}", name, values.size(), expected));
  }
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    throw InvalidArgument(fmt::format("{} holds a value that is not finite", name));
  }
}

}  // namespace

void check_channels(const char* name, uint32_t channels) {
  require_between(name, channels, 1, 2048);
}

void check_voxelization(const Voxelization& voxelization, Grid grid, uint32_t channels) {
  require_between("max_points_per_voxel", voxelization.max_points_per_voxel, 1, 4096);
  for (uint32_t axis = 0; axis < 3; ++axis) {
    require_between("voxel_size", voxelization.voxel_size[axis], 1e-30, 1e30);
    require_between("the number of voxels from min to max", voxelization.counts()[axis], 1,
                    grid.corner[axis] + grid.size[axis]);
  }
  if (voxelization.features.size() != channels) {
    throw InvalidArgument(fmt::format("voxelization names {} features, but input_channels is {}",
                                      voxelization.features.size(), channels));
  }
  for (const InputFeature& feature : voxelization.features) {
    if (feature.field.empty() && !feature.time_lag) {
      throw InvalidArgument("each feature of voxelization must name a field");
    }
    require_between("a feature's scale", feature.scale, -1e30, 1e30);
  }
}

void check_weight(const ConvolutionSpec& spec, uint32_t given_channels) {
  check_channels("the number of output channels", spec.out_channels);
  if (spec.in_channels != given_channels) {
    throw InvalidArgument(fmt::format("weight takes {} channels, but its input has {}",
                                      spec.in_channels, given_channels));
  }
  check_values("weight", spec.weight,
               size_t{spec.out_channels} * spec.window.taps() * spec.in_channels);
}

void check_ending(const LayerSpec& spec, uint32_t channels) {
  require_between("negative_slope", spec.negative_slope, -1e6, 1e6);
  if (!spec.bias.empty()) check_values("bias", spec.bias, channels);
  if (const auto& norm = spec.batch_norm) {
    check_values("BatchNorm's weight", norm->weight, channels);
    check_values("BatchNorm's bias", norm->bias, channels);
    check_values("BatchNorm's running_mean", norm->mean, channels);
    check_values("BatchNorm's running_var", norm->variance, channels);
    require_positive("the least running_var plus epsilon",
                     std::ranges::min(norm->variance) + norm->epsilon);
  }
}

}  // namespace pointserve::gpu
