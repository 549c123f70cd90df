#include "tests/gpu/sparse/reference.hpp"

namespace pointserve::gpu::reference {
namespace {

// Scatters from each input, where the engine gathers for each output.
Tensor convolve(const ConvolutionSpec& layer, const Tensor& input, Index3& grid) {
  const Window& w = layer.window;
  const auto padding = [&](int a) {
    return w.submanifold ? w.kernel[a] / 2 * w.dilation[a] : w.padding[a];
  };
  const auto size = [&](int a) {
    return (grid[a] + 2 * padding(a) - w.dilation[a] * (w.kernel[a] - 1) - 1) / w.stride[a] + 1;
  };
  grid = {size(0), size(1), size(2)};

  Tensor output;
  for (const auto& [at, values] : input) {
    for (int tap = 0; tap < static_cast<int>(w.taps()); ++tap) {
      const Index3 k{tap % w.kernel.x, tap / w.kernel.x % w.kernel.y,
                     tap / w.kernel.x / w.kernel.y};
      Coordinate to = at;
      bool feeds = true;
      for (int a = 0; a < 3; ++a) {
        const int scaled = at[3 - a] + padding(a) - k[a] * w.dilation[a];
        to[3 - a] = scaled / w.stride[a];
        feeds = feeds && scaled >= 0 && scaled % w.stride[a] == 0 && to[3 - a] < grid[a];
      }
      if (!feeds || (w.submanifold && !input.contains(to))) continue;
      std::vector<double>& sums = output[to];
      sums.resize(layer.out_channels);
      for (size_t out = 0; out < sums.size(); ++out) {
        const float* weights = &layer.weight[(out * w.taps() + tap) * values.size()];
        for (size_t in = 0; in < values.size(); ++in) sums[out] += values[in] * weights[in];
      }
    }
  }
  return output;
}

double finish(const ConvolutionSpec& layer, size_t c, double value) {
  if (!layer.bias.empty()) value += layer.bias[c];
  if (const auto& norm = layer.batch_norm) {
    value =
        (value - norm->mean[c]) / std::sqrt(norm->variance[c] + norm->epsilon) * norm->weight[c] +
        norm->bias[c];
  }
  return layer.relu ? std::max(value, 0.0) : value;
}

}  // namespace

Tensor voxelize(const HostCloud& cloud, const Voxelization& v) {
  std::map<Coordinate, std::vector<uint32_t>> members;
  for (uint32_t i = 0; i < cloud.size(); ++i) {
    const Vec3f offset = cloud.position(i).as<float>() - v.min.as<float>();
    Coordinate at{};
    bool inside = true;
    for (int a = 0; a < 3; ++a) {
      const float cell = std::floor(offset[a] / static_cast<float>(v.voxel_size[a]));
      inside = inside && cell >= 0 && cell < std::round((v.max[a] - v.min[a]) / v.voxel_size[a]);
      at[3 - a] = inside ? static_cast<int32_t>(cell) : 0;
    }
    if (inside && members[at].size() < v.max_points_per_voxel) members[at].push_back(i);
  }
  Tensor tensor;
  for (const auto& [at, points] : members) {
    for (const InputFeature& feature : v.features) {
      double sum = 0;
      for (const uint32_t i : points) sum += cloud.get(i, feature.field) * feature.scale;
      tensor[at].push_back(sum / static_cast<double>(points.size()));
    }
  }
  return tensor;
}

Tensor run(const NetworkSpec& spec, Tensor tensor) {
  Index3 grid = spec.grid;
  for (const ConvolutionSpec& layer : spec.layers) {
    tensor = convolve(layer, tensor, grid);
    for (auto& [at, values] : tensor) {
      for (size_t c = 0; c < values.size(); ++c) values[c] = finish(layer, c, values[c]);
    }
  }
  return tensor;
}

ConvolutionSpec random_layer(std::mt19937& random, const Window& window, uint32_t in,
                             uint32_t out) {
  const auto uniform = [&random](size_t count, float low, float high) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution(low, high)(random);
    return values;
  };
  const float reach = 4 / std::sqrt(static_cast<float>(in * window.taps()));
  return {.name = "layer" + std::to_string(random()),
          .window = window,
          .in_channels = in,
          .out_channels = out,
          .weight = uniform(size_t{out} * window.taps() * in, -reach, reach),
          .bias = uniform(out, -0.1F, 0.1F),
          .batch_norm = BatchNorm{uniform(out, 0.5F, 1.5F), uniform(out, -0.1F, 0.3F),
                                  uniform(out, -0.2F, 0.2F), uniform(out, 0.5F, 1.5F), 1e-3},
          .relu = true};
}

}  // namespace pointserve::gpu::reference
