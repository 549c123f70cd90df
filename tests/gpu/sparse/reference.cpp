#include "tests/gpu/sparse/reference.hpp"

#include <algorithm>
#include <numeric>

namespace pointserve::gpu::reference {
namespace {

using Values = std::vector<double>;

struct Pair {
  Coordinate in, out;
  size_t tap;
};

// A layer's output. A missing grid clips nothing.
struct State {
  Tensor tensor;
  std::optional<Index3> grid;
  // What an inverse layer needs of its partner.
  std::vector<Pair> pairs;
  const State* input = nullptr;
};

// Scatters from each input, where the engine gathers for each output.
State pair_up(const State& input, const Window& w, std::optional<Index3> grid = {}) {
  const bool submanifold = w.reach == Reach::kSubmanifold;
  const bool transposed = w.reach == Reach::kTransposed;
  const auto padding = [&](int a) {
    return submanifold ? w.kernel[a] / 2 * w.dilation[a] : w.padding[a];
  };
  const auto size = [&](int a) {
    const int n = (*input.grid)[a];
    const int span = w.dilation[a] * (w.kernel[a] - 1);
    return transposed ? (n - 1) * w.stride[a] - 2 * padding(a) + span + 1
                      : (n + 2 * padding(a) - span - 1) / w.stride[a] + 1;
  };
  if (input.grid && !grid) grid = Index3{size(0), size(1), size(2)};

  State output{.grid = grid, .input = &input};
  for (const auto& [at, values] : input.tensor) {
    for (int tap = 0; tap < static_cast<int>(w.taps()); ++tap) {
      const Index3 k{tap % w.kernel.x, tap / w.kernel.x % w.kernel.y,
                     tap / w.kernel.x / w.kernel.y};
      Coordinate to = at;
      bool feeds = true;
      for (int a = 0; a < 3; ++a) {
        const int shift = k[a] * w.dilation[a] - padding(a);
        to[3 - a] =
            transposed ? at[3 - a] * w.stride[a] + shift : (at[3 - a] - shift) / w.stride[a];
        feeds = feeds && (transposed || to[3 - a] * w.stride[a] + shift == at[3 - a]) &&
                (!grid || (to[3 - a] >= 0 && to[3 - a] < (*grid)[a]));
      }
      if (feeds && (!submanifold || input.tensor.contains(to))) {
        output.pairs.push_back({at, to, static_cast<size_t>(tap)});
      }
    }
  }
  return output;
}

State swap_pairs(const State& partner) {
  State output{.grid = partner.input->grid};
  for (const auto& [at, values] : partner.input->tensor) output.tensor[at];
  for (const Pair& pair : partner.pairs) output.pairs.push_back({pair.out, pair.in, pair.tap});
  return output;
}

struct Evaluate {
  const std::map<std::string, State>& states;
  const State& input;

  State operator()(const ConvolutionSpec& layer) const {
    State output = layer.window.reach == Reach::kInverse
                       ? swap_pairs(states.at(layer.inverse_of))
                       : pair_up(input, layer.window, layer.output_grid);
    for (const Pair& pair : output.pairs) output.tensor[pair.out];
    for (auto& [at, sums] : output.tensor) sums.resize(layer.out_channels);
    for (const Pair& pair : output.pairs) {
      const Values& values = input.tensor.at(pair.in);
      Values& sums = output.tensor[pair.out];
      for (size_t out = 0; out < sums.size(); ++out) {
        const float* row = &layer.weight[(out * layer.window.taps() + pair.tap) * values.size()];
        sums[out] += std::inner_product(values.begin(), values.end(), row, 0.0);
      }
    }
    return output;
  }

  State operator()(const PoolingSpec& layer) const {
    State output = pair_up(input, layer.window);
    std::map<Coordinate, int> counts;
    for (const Pair& pair : output.pairs) {
      const Values& values = input.tensor.at(pair.in);
      Values& pooled = output.tensor.try_emplace(pair.out, values).first->second;
      const int count = ++counts[pair.out];
      for (size_t c = 0; c < values.size(); ++c) {
        pooled[c] = layer.pool == Pool::kMax ? std::max(pooled[c], values[c])
                                             : pooled[c] + (values[c] - pooled[c]) / count;
      }
    }
    return output;
  }

  State operator()(const ElementwiseSpec& /*layer*/) const { return {input.tensor, input.grid}; }

  State operator()(const ConcatenationSpec& layer) const {
    State output{input.tensor, input.grid};
    for (auto& [at, values] : output.tensor) {
      for (const std::string& name : layer.layers) {
        std::ranges::copy(states.at(name).tensor.at(at), std::back_inserter(values));
      }
    }
    return output;
  }

  State operator()(const DropZSpec& layer) const {
    State output{.grid = Index3{1, 1, 1}};
    const auto add = [&output](const State& from, int scale) {
      output.grid = highest(*output.grid,
                            {(from.grid->x - 1) * scale + 1, (from.grid->y - 1) * scale + 1, 1});
      for (const auto& [at, values] : from.tensor) {
        output.pairs.push_back({at, {at[0], 0, at[2] * scale, at[3] * scale}, 0});
        Values& sums = output.tensor[output.pairs.back().out];
        sums.resize(values.size());
        for (size_t c = 0; c < values.size(); ++c) sums[c] += values[c];
      }
    };
    add(input, 1);
    for (const auto& [name, scale] : layer.joined) add(states.at(name), scale);
    return output;
  }
};

double finish(const LayerSpec& layer, size_t c, double value, double residual) {
  if (!layer.bias.empty()) value += layer.bias[c];
  if (const auto& norm = layer.batch_norm) {
    value =
        (value - norm->mean[c]) / std::sqrt(norm->variance[c] + norm->epsilon) * norm->weight[c] +
        norm->bias[c];
  }
  value += residual;
  return value < 0 ? value * layer.negative_slope : value;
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
    const bool full = v.max_voxels != 0 && members.size() == v.max_voxels;
    if (!inside || (full && !members.contains(at))) continue;
    if (members[at].size() < v.max_points_per_voxel) members[at].push_back(i);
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

Result run(const NetworkSpec& spec, Tensor tensor) {
  Result result;
  std::map<std::string, State> states{{kInputName, {std::move(tensor), spec.grid}}};
  std::string last = kInputName;
  for (const LayerSpec& layer : spec.layers) {
    State output = std::visit(Evaluate{states, states.at(layer.input.empty() ? last : layer.input)},
                              layer.kind);
    for (auto& [at, values] : output.tensor) {
      const Values residual =
          layer.residual.empty() ? Values(values.size()) : states.at(layer.residual).tensor.at(at);
      for (size_t c = 0; c < values.size(); ++c)
        values[c] = finish(layer, c, values[c], residual[c]);
    }
    result.sites.push_back(output.tensor.size());
    result.pairs.push_back(output.pairs.size());
    states[last = layer.name] = std::move(output);
  }
  for (const OutputSpec& output : spec.outputs) {
    result.outputs.push_back(states.at(output.layer).tensor);
  }
  return result;
}

}  // namespace pointserve::gpu::reference
