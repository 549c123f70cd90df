#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpu/math/vector.hpp"

// A network as a model folder describes it; see proto/pointserve/v1/model.proto.

namespace pointserve::gpu {

using Index3 = Vec3<int32_t>;  // Note the order: x, y, z.

struct InputFeature {
  std::string field;
  double scale = 1;
};

struct Voxelization {
  Vec3d min;
  Vec3d max;
  Vec3d voxel_size;
  uint32_t max_points_per_voxel = 0;
  std::vector<InputFeature> features;
};

struct BatchNorm {
  std::vector<float> weight, bias, mean, variance;
  double epsilon = 0;
};

// Which inputs feed which outputs.
struct Window {
  bool submanifold = true;
  Index3 kernel;
  Index3 stride{1, 1, 1};
  Index3 padding;
  Index3 dilation{1, 1, 1};

  POINTSERVE_HD uint32_t taps() const { return kernel.x * kernel.y * kernel.z; }
  bool operator==(const Window&) const = default;
};

struct ConvolutionSpec {
  std::string name;
  std::string input;  // Empty for the layer before, or the network's input.
  Window window;
  uint32_t in_channels = 0;
  uint32_t out_channels = 0;
  std::vector<float> weight;  // [Cout, kz, ky, kx, Cin]
  std::vector<float> bias;    // Empty for none.
  std::optional<BatchNorm> batch_norm;
  bool relu = false;

  // Zero beyond the last channel.
  float weight_at(uint32_t out, uint32_t tap, uint32_t in) const {
    if (out >= out_channels || in >= in_channels) return 0;
    return weight[(size_t{out} * window.taps() + tap) * in_channels + in];
  }
};

struct OutputSpec {
  std::string name;
  std::string layer;
};

struct NetworkSpec {
  Index3 grid;
  uint32_t input_channels = 0;
  std::optional<Voxelization> voxelization;
  std::vector<ConvolutionSpec> layers;
  std::vector<OutputSpec> outputs;
};

}  // namespace pointserve::gpu
