#include "gpu/sparse/network.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/runtime/error.hpp"
#include "gpu/sparse/checks.hpp"

namespace pointserve::gpu {
namespace {

constexpr double kMaxLayers = 512;
constexpr double kMaxOutputs = 32;
constexpr double kMaxJoined = 7;
constexpr uint64_t kMaxBatches = 32768;

using Kind = Network::Layer::Kind;

template <class Work>
void naming(const char* part, const std::string& name, const Work& work) {
  try {
    work();
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("{} '{}': {}", part, name, error.what()));
  }
}

}  // namespace

Network::Network(Device& device, const NetworkSpec& spec)
    : voxelization_(spec.voxelization),
      has_grid_(spec.grid.has_value()),
      levels_{{has_grid_ ? checked_grid(spec.grid->as<double>()) : kOpenGrid}},
      tensors_{{0, spec.input_channels}},
      runs_in_fp16_(device.is_cuda()) {
  check_channels("input_channels", spec.input_channels);
  require_between("the number of layers", double(spec.layers.size()), 1, kMaxLayers);
  require_between("the number of outputs", double(spec.outputs.size()), 1, kMaxOutputs);
  if (voxelization_) check_voxelization(*voxelization_, levels_[0].grid, spec.input_channels);

  for (const LayerSpec& layer : spec.layers) {
    naming("layer", layer.name, [&] { add_layer(device, layer); });
  }
  for (const OutputSpec& output : spec.outputs) {
    naming("output", output.name, [&] { add_output(output); });
  }
  assign_buffers();
}

InputSpace Network::input_space() const {
  uint64_t batches = kMaxBatches;
  for (const Level& level : levels_) batches = std::min(batches, kMaxKeys / level.grid.cells());
  return {levels_[0].grid, static_cast<uint32_t>(batches)};
}

void Network::add_layer(Device& device, const LayerSpec& spec) {
  if (spec.name.empty() || spec.name == kInputName ||
      std::ranges::count(layers_, spec.name, &Layer::name) > 0) {
    throw InvalidArgument("each layer needs a name of its own, other than 'input'");
  }
  const auto input =
      spec.input.empty() ? static_cast<uint32_t>(layers_.size()) : tensor_named(spec.input);
  Layer layer = std::visit([&](const auto& kind) { return plan(kind, input); }, spec.kind);
  const Tensor output = tensors_.back();
  check_ending(spec, output.channels);
  if (!spec.residual.empty()) {
    layer.residual = tensor_at_level(spec.residual, output.level);
    require_channels(spec.residual, output.channels);
  }
  layer.name = spec.name;
  layer.negative_slope = spec.negative_slope;
  layer.weights = prepare_weights(device, spec, output.channels);
  if (layer.kind == Kind::kConvolution && layer.weights.fp16.size() == 0) runs_in_fp16_ = false;
  layers_.push_back(std::move(layer));
}

void Network::add_output(const OutputSpec& spec) {
  if (spec.name.empty() || std::ranges::count(outputs_, spec.name, &Output::name) > 0) {
    throw InvalidArgument("each needs a name of its own");
  }
  if (spec.dense && !has_grid_) throw InvalidArgument("it is dense, so the model needs a grid");
  outputs_.push_back({spec.name, tensor_named(spec.layer), spec.dense});
}

Network::Layer Network::plan(const ConvolutionSpec& spec, uint32_t input) {
  const Tensor from = tensors_[input];
  const uint32_t map = spec.window.reach == Reach::kInverse
                           ? inverse_map(from.level, spec)
                           : map_through(from.level, spec.window, spec.output_grid);
  check_weight(spec, from.channels);
  tensors_.push_back({maps_[map].to, spec.out_channels});
  return {Kind::kConvolution, {{input, map}}};
}

Network::Layer Network::plan(const PoolingSpec& spec, uint32_t input) {
  const uint32_t map = map_through(tensors_[input].level, spec.window);
  tensors_.push_back({maps_[map].to, tensors_[input].channels});
  return {Kind::kPooling, {{input, map}}, spec.pool};
}

Network::Layer Network::plan(const ElementwiseSpec& /*spec*/, uint32_t input) {
  return plan(ConcatenationSpec{}, input);
}

Network::Layer Network::plan(const ConcatenationSpec& spec, uint32_t input) {
  Layer layer{Kind::kConcatenation, {{input}}};
  Tensor output = tensors_[input];
  for (const std::string& name : spec.layers) {
    layer.inputs.push_back({tensor_at_level(name, output.level)});
    output.channels += tensors_[layer.inputs.back().tensor].channels;
    check_channels("the number of output channels", output.channels);
  }
  tensors_.push_back(output);
  return layer;
}

// A sum through transposed windows, each as tall as its grid and as wide as one site.
Network::Layer Network::plan(const DropZSpec& spec, uint32_t input) {
  if (!has_grid_) throw InvalidArgument("to drop z, the model needs a grid");
  require_between("the number of joined layers", double(spec.joined.size()), 0, kMaxJoined);
  Layer layer{Kind::kPooling, {}, Pool::kSum};
  std::vector<Source> sources;
  Vec3d size{1, 1, 1};
  const auto add = [&](uint32_t tensor, int32_t scale) {
    const Index3 grid = levels_[tensors_[tensor].level].grid.size;
    require_between("the height of a grid whose z is dropped", grid.z, 1, 1024);
    require_between("scale", scale, 1, 1024);
    size = highest(size, {(grid.x - 1.0) * scale + 1, (grid.y - 1.0) * scale + 1, 1});
    sources.push_back(
        {tensors_[tensor].level,
         {Reach::kTransposed, {1, 1, grid.z}, {scale, scale, 1}, {0, 0, grid.z - 1}}});
    layer.inputs.push_back({tensor});
  };
  add(input, 1);
  for (const DropZSpec::Joined& joined : spec.joined) {
    require_channels(joined.layer, tensors_[input].channels);
    add(tensor_named(joined.layer), joined.scale);
  }
  const uint32_t level = level_for(checked_grid(size), sources);
  for (size_t i = 0; i < sources.size(); ++i) layer.inputs[i].map = map_for({sources[i], level});
  tensors_.push_back({level, tensors_[input].channels});
  return layer;
}

uint32_t Network::map_through(uint32_t level, Window window, std::optional<Index3> grid) {
  window = checked_window(window);
  if (grid && !(window.reach == Reach::kTransposed && has_grid_)) {
    throw InvalidArgument("output_grid is for transposed layers of a model that has a grid");
  }
  if (window.reach == Reach::kSubmanifold) return map_for({{level, window}, level});
  const Grid from = levels_[level].grid;
  Grid to = has_grid_ ? output_grid(from, window) : unclipped_grid(from, window);
  if (grid) to = checked_grid(grid->as<double>());
  return map_for({{level, window}, level_for(to, {{level, window}})});
}

uint32_t Network::inverse_map(uint32_t level, const ConvolutionSpec& spec) {
  const uint32_t paired = tensor_at_level(spec.inverse_of, level);
  const uint32_t map = paired > 0 ? layers_[paired - 1].inputs[0].map : kNoIndex;
  if (map == kNoIndex || maps_[map].from.window.reach != Reach::kStrided) {
    throw InvalidArgument(fmt::format("inverse_of: '{}' is not strided", spec.inverse_of));
  }
  auto [before, window] = maps_[map].from;
  if (!(window.kernel == spec.window.kernel)) {
    throw InvalidArgument(
        fmt::format("its kernel is not the size of that of '{}'", spec.inverse_of));
  }
  window.reach = Reach::kInverse;
  return map_for({{level, window}, before});
}

uint32_t Network::level_for(Grid grid, const std::vector<Source>& sources) {
  const auto known = std::ranges::find_if(
      levels_, [&](const Level& level) { return level.grid == grid && level.sources == sources; });
  if (known != levels_.end()) return known - levels_.begin();
  Level level{grid, sources, 0};
  for (const Source& source : sources) {
    const Level& from = levels_[source.level];
    level.boxes += from.boxes;
    level.box =
        highest(level.box, lowest(widest_output(from.box, source.window), grid.size.as<double>()));
  }
  levels_.push_back(std::move(level));
  return levels_.size() - 1;
}

uint32_t Network::map_for(const Map& map) {
  const size_t index = std::ranges::find(maps_, map) - maps_.begin();
  if (index == maps_.size()) maps_.push_back(map);
  return index;
}

uint32_t Network::tensor_named(const std::string& name) const {
  if (name == kInputName) return 0;
  const auto layer = std::ranges::find(layers_, name, &Layer::name);
  if (layer == layers_.end()) throw InvalidArgument("no earlier layer is named '" + name + "'");
  return layer - layers_.begin() + 1;
}

uint32_t Network::tensor_at_level(const std::string& name, uint32_t level) const {
  const uint32_t tensor = tensor_named(name);
  if (tensors_[tensor].level != level) throw InvalidArgument("'" + name + "' has other sites");
  return tensor;
}

void Network::require_channels(const std::string& name, uint32_t channels) const {
  if (const uint32_t given = tensors_[tensor_named(name)].channels; given != channels) {
    throw InvalidArgument(fmt::format("'{}' has {} channels, not {}", name, given, channels));
  }
}

void Network::assign_buffers() {
  // The last tensor whose making needs each one.
  std::vector<size_t> needed_until(tensors_.size());
  for (size_t i = 0; i < layers_.size(); ++i) {
    for (const Input& input : layers_[i].inputs) needed_until[input.tensor] = i + 1;
    if (layers_[i].residual != kNoIndex) needed_until[layers_[i].residual] = i + 1;
  }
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
