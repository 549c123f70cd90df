#include "gpu/sparse/inference.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/runtime/error.hpp"
#include "gpu/runtime/tracks.hpp"

namespace pointserve::gpu {
namespace {

constexpr uint32_t kSitesTrack = 1;
constexpr uint32_t kMapsTrack = 2;

struct ReadyMap {
  const uint32_t* neighbors;
  Tracks::Mark ready;
};

std::vector<Features> allocate_tensors(Executor& executor, const Network& network,
                                       const std::vector<Sites>& levels, Precision precision,
                                       uint32_t* overflow) {
  std::vector<Features> tensors;
  std::vector<size_t> bytes(network.buffers());
  for (const Network::Tensor& tensor : network.tensors()) {
    tensors.push_back({nullptr, levels[tensor.level].count, tensor.channels, precision, overflow});
    bytes[tensor.buffer] = std::max(bytes[tensor.buffer], tensors.back().bytes());
  }
  std::vector<std::byte*> buffers(bytes.size());
  std::ranges::transform(bytes, buffers.begin(),
                         [&](size_t size) { return executor.allocate<std::byte>(size); });
  for (size_t t = 0; t < tensors.size(); ++t)
    tensors[t].data = buffers[network.tensors()[t].buffer];
  return tensors;
}

}  // namespace

Inference::Inference(Executor& executor, const Network& network, Input input, Precision precision)
    : network_(&network),
      input_(std::move(input)),
      precision_(network.runs_in_fp16() ? precision : Precision::kFp32) {
  issue(executor);
}

// Sites depend on coordinates alone. So one track runs ahead through the levels, a second maps each
// as it appears, and the layers follow.
void Inference::issue(Executor& executor) {
  const Voxels voxels = voxels_of_input(executor);
  faults_ = voxels.faults;
  overflow_ = executor.variable<uint32_t>();
  levels_ = {voxels.sites};

  Tracks tracks(executor);
  std::vector<Tracks::Mark> level_ready{tracks.mark()};
  tracks.beside(kSitesTrack, level_ready[0], [&] {
    for (const Network::Level& level : std::span(network_->levels()).subspan(1)) {
      const Grid grid{level.grid};
      levels_.push_back(strided_sites(executor, levels_[level.parent], level.window, grid,
                                      site_capacity(voxels.sites, grid)));
      level_ready.push_back(tracks.mark());
    }
  });

  std::vector<ReadyMap> maps;
  for (const Network::Map& map : network_->maps()) {
    ReadyMap& made = maps.emplace_back();
    made.ready = tracks.beside(kMapsTrack, level_ready[map.to], [&] {
      made.neighbors = neighbor_map(executor, levels_[map.from], levels_[map.to], map.window);
    });
  }

  const std::vector<Features> tensors =
      allocate_tensors(executor, *network_, levels_, precision_, overflow_);
  import_features(executor, voxels, tensors[0]);
  uint32_t maps_awaited = 0;  // Maps are numbered in the order of their first use.
  for (size_t i = 0; i < network_->layers().size(); ++i) {
    const Network::Layer& layer = network_->layers()[i];
    if (layer.map == maps_awaited) tracks.wait(maps[maps_awaited++].ready);
    convolve(executor, layer.weights, maps[layer.map].neighbors, tensors[layer.input],
             tensors[i + 1]);
  }

  outputs_.clear();
  for (const Network::Output& output : network_->outputs()) {
    // Sites that are still the client's own go back in the client's order.
    const uint32_t level = network_->tensors()[output.tensor].level;
    const uint32_t* rows = level == 0 ? voxels.rows : nullptr;
    const Features& features = tensors[output.tensor];
    outputs_.push_back(
        {output.name, features.sites, features.channels,
         rows != nullptr ? std::get<VoxelTensors>(input_).coords : levels_[level].coords,
         export_features(executor, features, rows)});
  }
}

Voxels Inference::voxels_of_input(Executor& executor) const {
  const Grid grid{network_->levels()[0].grid};
  if (const auto* tensors = std::get_if<VoxelTensors>(&input_)) {
    if (tensors->channels != network_->tensors()[0].channels) {
      throw InvalidArgument(fmt::format("features have {} channels, but the model takes {}",
                                        tensors->channels, network_->tensors()[0].channels));
    }
    return sort_voxels(executor, *tensors, grid);
  }
  if (!network_->voxelization()) {
    throw InvalidArgument("the model does not say how to voxelise a cloud; send voxels instead");
  }
  return voxelize(executor, std::get<Cloud>(input_), *network_->voxelization(), grid);
}

// A strided layer turns a lidar's voxels into at most 1.6 times as many, and a cloud has more
// points than voxels. Scattered voxels make up to 8 times as many; the floor covers a few of those.
size_t Inference::site_capacity(const Sites& input, Grid grid) const {
  constexpr size_t kFloor = size_t{1} << 17;
  const size_t usual =
      input.count.capacity() * (std::holds_alternative<Cloud>(input_) ? 1.25 : 2.0);
  return std::min<uint64_t>(std::max(usual, kFloor) * growth_, grid.cells() * input.batches);
}

bool Inference::rerun_if_needed(Executor& executor) {
  const VoxelFaults faults = faults_ != nullptr ? executor.read(faults_) : VoxelFaults{};
  faults.throw_if_any(levels_[0].grid);
  const auto truncated = [&executor](const Sites& sites) {
    return executor.read(sites.needed) > sites.count.capacity();
  };
  if (faults.missed_batches != 0) {
    std::get<VoxelTensors>(input_).batches = faults.missed_batches;
  } else if (std::ranges::any_of(levels_, truncated)) {
    growth_ *= 4;
  } else if (executor.read(overflow_) != 0) {
    precision_ = Precision::kFp32;
    fp16_overflow_ = true;
  } else {
    return false;
  }
  issue(executor);
  return true;
}

InferenceReport Inference::report(const Executor& executor) const {
  InferenceReport report{executor.read(levels_[0].count), {}, precision_, fp16_overflow_};
  for (const Network::Tensor& tensor : std::span(network_->tensors()).subspan(1)) {
    report.sites.push_back(executor.read(levels_[tensor.level].count));
  }
  return report;
}

}  // namespace pointserve::gpu
