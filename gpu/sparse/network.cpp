#include "gpu/sparse/network.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

constexpr double kMaxChannels = 2048;
constexpr double kMaxLayers = 512;
constexpr double kMaxTaps = 1024;
constexpr double kMaxGridSide = 1 << 24;  // Float32 still tells one voxel from the next.

void require_each(const char* name, Vec3d values, double lowest, double highest) {
  for (uint32_t axis = 0; axis < 3; ++axis) require_between(name, values[axis], lowest, highest);
}

void check_grid(Index3 grid) {
  const Vec3d size = grid.as<double>();
  require_each("a side of the grid", size, 1, kMaxGridSide);
  require_between("the number of cells in the grid", size.x * size.y * size.z, 1, kMaxCells);
}

void check_voxelization(const Voxelization& voxelization, const NetworkSpec& spec) {
  require_each("voxel_size", voxelization.voxel_size, 1e-30, 1e30);
  require_between("max_points_per_voxel", voxelization.max_points_per_voxel, 1, 4096);
  for (uint32_t axis = 0; axis < 3; ++axis) {
    require_between("the number of voxels from min to max", voxel_counts(voxelization)[axis], 1,
                    spec.grid[axis]);
  }
  if (voxelization.features.size() != spec.input_channels) {
    throw InvalidArgument(fmt::format("voxelization names {} features, but input_channels is {}",
                                      voxelization.features.size(), spec.input_channels));
  }
}

void check_values(const char* name, const std::vector<float>& values, size_t expected) {
  if (values.size() != expected) {
    throw InvalidArgument(fmt::format("{} has {} values, not {}", name, values.size(), expected));
  }
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    throw InvalidArgument(fmt::format("{} holds a value that is not finite", name));
  }
}

void check_tensors(const ConvolutionSpec& spec, uint32_t given_channels) {
  require_between("the number of output channels", spec.out_channels, 1, kMaxChannels);
  if (spec.in_channels != given_channels) {
    throw InvalidArgument(fmt::format("weight takes {} channels, but its input has {}",
                                      spec.in_channels, given_channels));
  }
  check_values("weight", spec.weight,
               size_t{spec.out_channels} * spec.window.taps() * spec.in_channels);
  if (!spec.bias.empty()) check_values("bias", spec.bias, spec.out_channels);
  if (const auto& norm = spec.batch_norm) {
    check_values("BatchNorm's weight", norm->weight, spec.out_channels);
    check_values("BatchNorm's bias", norm->bias, spec.out_channels);
    check_values("BatchNorm's running_mean", norm->mean, spec.out_channels);
    check_values("BatchNorm's running_var", norm->variance, spec.out_channels);
    require_positive("the least running_var plus epsilon",
                     std::ranges::min(norm->variance) + norm->epsilon);
  }
}

// A submanifold window is centred on its site, whatever padding it was given.
Window checked_window(Window window) {
  const Vec3d kernel = window.kernel.as<double>();
  require_each("the kernel's size", kernel, 1, kMaxTaps);
  require_between("the number of taps", kernel.x * kernel.y * kernel.z, 1, kMaxTaps);
  require_each("stride", window.stride.as<double>(), 1, 1024);
  require_each("dilation", window.dilation.as<double>(), 1, 1024);
  require_each("padding", window.padding.as<double>(), 0, 1024);
  if (window.submanifold) {
    const auto& [x, y, z] = window.kernel;
    if (x * y * z % 2 == 0 || !(window.stride == Index3{1, 1, 1})) {
      throw InvalidArgument("a submanifold layer needs a kernel of odd sizes and a stride of 1");
    }
    window.padding = {x / 2 * window.dilation.x, y / 2 * window.dilation.y,
                      z / 2 * window.dilation.z};
  }
  return window;
}

Index3 strided_grid(Index3 grid, const Window& window) {
  const auto along = [&](uint32_t a) {
    const int32_t room =
        grid[a] + 2 * window.padding[a] - window.dilation[a] * (window.kernel[a] - 1) - 1;
    if (room < 0) throw InvalidArgument("the kernel is larger than its padded grid");
    return room / window.stride[a] + 1;
  };
  const Index3 output{along(0), along(1), along(2)};
  check_grid(output);
  return output;
}

}  // namespace

Network::Network(Device& device, const NetworkSpec& spec) : voxelization_(spec.voxelization) {
  check_grid(spec.grid);
  require_between("input_channels", spec.input_channels, 1, kMaxChannels);
  require_between("the number of layers", static_cast<double>(spec.layers.size()), 1, kMaxLayers);
  require_between("the number of outputs", static_cast<double>(spec.outputs.size()), 1, 32);
  if (voxelization_) check_voxelization(*voxelization_, spec);

  levels_.push_back({spec.grid});
  tensors_.push_back({0, spec.input_channels});
  for (const ConvolutionSpec& layer : spec.layers) {
    try {
      add_layer(device, layer);
    } catch (const InvalidArgument& error) {
      throw InvalidArgument(fmt::format("layer '{}': {}", layer.name, error.what()));
    }
  }
  for (const OutputSpec& output : spec.outputs) {
    outputs_.push_back({output.name, tensor_named(output.layer)});
  }
  assign_buffers();
  runs_in_fp16_ = std::ranges::all_of(
      layers_, [](const Layer& layer) { return layer.weights.fp16.size() > 0; });
}

void Network::add_layer(Device& device, const ConvolutionSpec& spec) {
  if (spec.name.empty() || std::ranges::count(layers_, spec.name, &Layer::name) > 0) {
    throw InvalidArgument("each layer needs a name of its own");
  }
  const auto input =
      spec.input.empty() ? static_cast<uint32_t>(layers_.size()) : tensor_named(spec.input);
  const uint32_t map = map_for(tensors_[input].level, checked_window(spec.window));
  check_tensors(spec, tensors_[input].channels);
  layers_.push_back({spec.name, input, map, prepare_weights(device, spec)});
  tensors_.push_back({maps_[map].to, spec.out_channels});
}

uint32_t Network::map_for(uint32_t level, const Window& window) {
  const auto known = std::ranges::find_if(
      maps_, [&](const Map& map) { return map.from == level && map.window == window; });
  if (known != maps_.end()) return known - maps_.begin();
  uint32_t to = level;
  if (!window.submanifold) {
    to = levels_.size();
    levels_.push_back({strided_grid(levels_[level].grid, window), level, window});
  }
  maps_.push_back({level, to, window});
  return maps_.size() - 1;
}

uint32_t Network::tensor_named(const std::string& name) const {
  const auto layer = std::ranges::find(layers_, name, &Layer::name);
  if (layer == layers_.end()) throw InvalidArgument("no earlier layer is named '" + name + "'");
  return layer - layers_.begin() + 1;
}

void Network::assign_buffers() {
  // The last tensor whose making needs each one.
  std::vector<size_t> needed_until(tensors_.size());
  for (size_t i = 0; i < layers_.size(); ++i) needed_until[layers_[i].input] = i + 1;
  for (const Output& output : outputs_) needed_until[output.tensor] = tensors_.size();

  std::vector<size_t> busy_until;
  for (size_t t = 0; t < tensors_.size(); ++t) {
    auto buffer = std::ranges::find_if(busy_until, [t](size_t until) { return until < t; });
    if (buffer == busy_until.end()) buffer = busy_until.insert(buffer, 0);
    *buffer = needed_until[t];
    tensors_[t].buffer = buffer - busy_until.begin();
  }
  buffers_ = busy_until.size();
}

}  // namespace pointserve::gpu
