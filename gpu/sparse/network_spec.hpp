#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gpu/sparse/grid.hpp"

// A network as a model folder describes it; see proto/pointserve/v1/model.proto.

namespace pointserve::gpu {

struct InputFeature {
  std::string field;
  double scale = 1;
  bool time_lag = false;
};

struct Voxelization {
  Vec3d min;
  Vec3d max;
  Vec3d voxel_size;
  uint32_t max_points_per_voxel = 0;
  std::vector<InputFeature> features;
  uint32_t max_voxels = 0;  // 0 for no limit.

  // How many voxels fit between the minimum and the maximum.
  Vec3d counts() const {
    const Vec3d span = max - min;
    return {std::round(span.x / voxel_size.x), std::round(span.y / voxel_size.y),
            std::round(span.z / voxel_size.z)};
  }
};

struct ConvolutionSpec {
  Window window;
  uint32_t in_channels = 0;
  uint32_t out_channels = 0;
  std::vector<float> weight;  // [Cout, kz, ky, kx, Cin]
  std::string inverse_of;
  std::optional<Index3> output_grid;
};

enum class Pool { kMax, kAverage, kSum };

struct PoolingSpec {
  Window window;
  Pool pool = Pool::kMax;
};

// Only what ends every layer.
struct ElementwiseSpec {};

struct ConcatenationSpec {
  std::vector<std::string> layers;
};

struct DropZSpec {
  struct Joined {
    std::string layer;
    int32_t scale = 1;
  };

  std::vector<Joined> joined;
};

struct BatchNorm {
  std::vector<float> weight, bias, mean, variance;
  double epsilon = 0;
};

struct LayerSpec {
  std::string name;
  std::string input;  // Empty for the layer before, or the network's input.
  std::variant<ConvolutionSpec, PoolingSpec, ElementwiseSpec, ConcatenationSpec, DropZSpec> kind;

  // What ends the layer, in this order. Each may be absent.
  std::vector<float> bias;
  std::optional<BatchNorm> batch_norm;
  std::string residual;
  float negative_slope = 1;  // 0 is ReLU.
};

struct OutputSpec {
  std::string name;
  std::string layer;
  bool dense = false;
};

// What layers call the network's input.
inline constexpr const char* kInputName = "input";

struct NetworkSpec {
  std::optional<Index3> grid;
  uint32_t input_channels = 0;
  std::optional<Voxelization> voxelization;
  std::vector<LayerSpec> layers;
  std::vector<OutputSpec> outputs;
};

}  // namespace pointserve::gpu
