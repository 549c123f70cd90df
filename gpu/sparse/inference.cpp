#include "gpu/sparse/inference.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/runtime/error.hpp"
#include "gpu/sparse/layers.hpp"

namespace pointserve::gpu {
namespace {

constexpr uint32_t kSitesTrack = 1;
constexpr uint32_t kMapsTrack = 2;

// Enough for 32,768 voxels however they are spread, as each makes at most 8 sites in a usual level.
constexpr size_t kLeastCapacity = size_t{1} << 18;

}  // namespace

Inference::Inference(Executor& executor, const Network& network, Input input,
                     InferenceOptions options)
    : network_(&network),
      input_(std::move(input)),
      options_(options),
      least_capacity_(kLeastCapacity) {
  if (options.dense && !network.has_grid()) {
    throw InvalidArgument("the model has no grid, so its output cannot be dense");
  }
  if (!network.runs_in_fp16()) options_.precision = Precision::kFp32;
  issue(executor);
}

void Inference::issue(Executor& executor) {
  voxels_ = voxels_of_input(executor);
  wanted_sites_ = executor.variable<uint32_t>();
  overflow_ = executor.variable<uint32_t>();

  Tracks tracks(executor);
  const std::vector<Tracks::Mark> map_ready = issue_maps(executor, tracks);
  const std::vector<Features> tensors = allocate_tensors(executor);
  import_features(executor, voxels_, tensors[0]);
  uint32_t maps_awaited = 0;  // Maps are numbered in the order of their first use.
  for (size_t i = 0; i < network_->layers().size(); ++i) {
    for (const Network::Input& input : network_->layers()[i].inputs) {
      if (input.map == maps_awaited) tracks.wait(map_ready[maps_awaited++]);
    }
    issue_layer(executor, i, tensors);
  }

  outputs_.clear();
  for (const Network::Output& output : network_->outputs()) {
    outputs_.push_back(issue_output(executor, output, tensors[output.tensor]));
  }
}

Voxels Inference::voxels_of_input(Executor& executor) const {
  if (const auto* tensors = std::get_if<VoxelTensors>(&input_)) {
    if (tensors->channels != network_->tensors()[0].channels) {
      throw InvalidArgument(fmt::format("features have {} channels, but the model takes {}",
                                        tensors->channels, network_->tensors()[0].channels));
    }
    return sort_voxels(executor, *tensors, network_->input_space());
  }
  if (!network_->voxelization()) {
    throw InvalidArgument("the model does not say how to voxelise a cloud; send voxels instead");
  }
  return voxelize(executor, std::get<Sweeps>(input_), *network_->voxelization(),
                  network_->levels()[0].grid);
}

// Sites depend on coordinates alone. So one track runs ahead through the levels, a second maps each
// as it appears, and the layers follow.
std::vector<Tracks::Mark> Inference::issue_maps(Executor& executor, Tracks& tracks) {
  levels_ = {voxels_.sites};
  std::vector<Tracks::Mark> level_ready{tracks.mark()};
  tracks.beside(kSitesTrack, level_ready[0], [&] {
    for (const Network::Level& level : std::span(network_->levels()).subspan(1)) {
      std::vector<Feed> feeds;
      feeds.reserve(level.sources.size());
      for (const auto& [from, window] : level.sources) feeds.push_back({levels_[from], window});
      levels_.push_back(
          reached_sites(executor, feeds, level.grid, site_capacity(level), wanted_sites_));
      level_ready.push_back(tracks.mark());
    }
  });

  maps_.clear();
  std::vector<Tracks::Mark> map_ready;
  for (const Network::Map& map : network_->maps()) {
    map_ready.push_back(
        tracks.beside(kMapsTrack, level_ready[std::max(map.from.level, map.to)], [&] {
          maps_.push_back(
              neighbor_map(executor, levels_[map.from.level], levels_[map.to], map.from.window));
        }));
  }
  return map_ready;
}

// A strided layer turns a lidar's voxels into at most 1.6 times as many, and a cloud has more
// points than voxels. No level gets more room than it could ever fill.
size_t Inference::site_capacity(const Network::Level& level) const {
  const double inputs = voxels_.sites.count.capacity();
  const double usual = inputs * (std::holds_alternative<Sweeps>(input_) ? 1.25 : 2.0);
  return static_cast<size_t>(
      std::min({std::max(usual, double(least_capacity_)), inputs * level.most_sites_per_voxel(),
                double(level.grid.cells() * voxels_.sites.batches)}));
}

std::vector<Features> Inference::allocate_tensors(Executor& executor) const {
  std::vector<Features> tensors;
  std::vector<size_t> bytes(network_->buffers());
  for (const Network::Tensor& tensor : network_->tensors()) {
    tensors.push_back(
        {nullptr, levels_[tensor.level].count, tensor.channels, options_.precision, overflow_});
    bytes[tensor.buffer] = std::max(bytes[tensor.buffer], tensors.back().bytes());
  }
  std::vector<std::byte*> buffers(bytes.size());
  std::ranges::transform(bytes, buffers.begin(),
                         [&](size_t size) { return executor.allocate<std::byte>(size); });
  for (size_t t = 0; t < tensors.size(); ++t) {
    tensors[t].data = buffers[network_->tensors()[t].buffer];
  }
  return tensors;
}

void Inference::issue_layer(Executor& executor, size_t index,
                            const std::vector<Features>& tensors) const {
  const Network::Layer& layer = network_->layers()[index];
  std::vector<Operand> inputs;
  inputs.reserve(layer.inputs.size());
  for (const auto& [tensor, map] : layer.inputs) {
    inputs.push_back({tensors[tensor], map != kNoIndex ? maps_[map] : NeighborMap{}});
  }
  const Ending ending{reinterpret_cast<const Affine*>(layer.weights.affine.data()),
                      layer.residual != kNoIndex ? tensors[layer.residual] : Features{},
                      layer.negative_slope, tensors[index + 1]};
  switch (layer.kind) {
    case Network::Layer::Kind::kConvolution:
      return convolve(executor, layer.weights, inputs[0], ending);
    case Network::Layer::Kind::kPooling:
      return pool(executor, layer.pool, inputs, ending);
    case Network::Layer::Kind::kConcatenation:
      return concatenate(executor, inputs, ending);
  }
}

InferenceOutput Inference::issue_output(Executor& executor, const Network::Output& output,
                                        const Features& features) const {
  const uint32_t level = network_->tensors()[output.tensor].level;
  const Sites& sites = levels_[level];
  InferenceOutput result{output.name, sites.count, features.channels, nullptr, nullptr, sites.grid};
  if (output.dense || options_.dense) {
    result.rows = Count(sites.batches);
    result.features = export_dense(executor, features, sites);
  } else {
    // Sites that are still the client's own go back in the client's order.
    const uint32_t* rows = level == 0 ? voxels_.rows : nullptr;
    result.coords =
        rows != nullptr ? std::get<VoxelTensors>(input_).coords : export_coords(executor, sites);
    result.features = export_features(executor, features, rows);
  }
  return result;
}

bool Inference::rerun_if_needed(Executor& executor) {
  const auto faults = voxels_.faults != nullptr ? executor.read(voxels_.faults) : VoxelFaults{};
  faults.throw_if_any(network_->input_space());
  if (faults.missed_batches != 0) {
    std::get<VoxelTensors>(input_).batches = faults.missed_batches;
  } else if (const size_t wanted = executor.read(wanted_sites_); wanted != 0) {
    // Levels below one that was cut short have not yet shown their size.
    least_capacity_ = 2 * wanted;
  } else if (executor.read(overflow_) != 0) {
    options_.precision = Precision::kFp32;
    fp16_overflow_ = true;
  } else {
    return false;
  }
  issue(executor);
  return true;
}

InferenceReport Inference::report(const Executor& executor) const {
  const uint32_t voxels = executor.read(voxels_.sites.count);
  InferenceReport report{.voxels = voxels,
                         .dropped_voxels = executor.read(voxels_.before_cap) - voxels,
                         .precision = options_.precision,
                         .fp16_overflow = fp16_overflow_};
  for (size_t i = 0; i < network_->layers().size(); ++i) {
    report.sites.push_back(executor.read(levels_[network_->tensors()[i + 1].level].count));
    uint64_t& pairs = report.pairs.emplace_back();
    for (const Network::Input& input : network_->layers()[i].inputs) {
      if (input.map != kNoIndex) pairs += executor.read(maps_[input.map].pairs);
    }
  }
  return report;
}

}  // namespace pointserve::gpu
