#include "tests/gpu/sparse/networks.hpp"

namespace pointserve::gpu::networks {
namespace {

// Returns the name of the stage's last layer.
std::string add_stage(Builder& net, const Window& window, uint32_t channels) {
  net.convolve(window, channels);
  net.add_residual_block();
  net.add_residual_block();
  return net.last();
}

Builder nuscenes_stem() {
  Builder net(Index3{1440, 1440, 41}, 5);
  add_stage(net, kSubmanifold, 16);
  add_stage(net, kDown, 32);
  add_stage(net, kDown, 64);
  return net;
}

}  // namespace

Builder::Builder(std::optional<Index3> grid, uint32_t channels)
    : spec_{grid, channels}, channels_(channels) {}

LayerSpec& Builder::convolve(const Window& window, uint32_t channels) {
  const size_t fan_in = size_t{channels_} * window.taps();
  const float reach = 2 / std::sqrt(static_cast<float>(fan_in));
  LayerSpec& layer =
      add(ConvolutionSpec{window, channels_, channels, uniform(channels * fan_in, -reach, reach)},
          channels);
  layer.bias = uniform(channels, -0.1F, 0.1F);
  layer.batch_norm = {uniform(channels, 0.5F, 1.5F), uniform(channels, -0.1F, 0.3F),
                      uniform(channels, -0.2F, 0.2F), uniform(channels, 0.5F, 1.5F), 1e-3};
  layer.negative_slope = 0;
  return layer;
}

LayerSpec& Builder::add(decltype(LayerSpec::kind) kind, uint32_t channels) {
  if (channels != 0) channels_ = channels;
  return spec_.layers.emplace_back(
      LayerSpec{.name = std::to_string(spec_.layers.size()), .kind = std::move(kind)});
}

void Builder::add_residual_block() {
  std::string skipped = spec_.layers.empty() ? kInputName : last();
  convolve(kSubmanifold, channels_);
  convolve(kSubmanifold, channels_).residual = std::move(skipped);
}

NetworkSpec Builder::finish() const {
  NetworkSpec spec = spec_;
  spec.outputs = {{"out", last()}};
  return spec;
}

std::vector<float> Builder::uniform(size_t count, float low, float high) {
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution(low, high)(random_);
  return values;
}

NetworkSpec chain(std::optional<Index3> grid, uint32_t channels,
                  const std::vector<std::pair<Window, uint32_t>>& layers) {
  Builder net(grid, channels);
  for (const auto& [window, out] : layers) net.convolve(window, out);
  return net.finish();
}

NetworkSpec second_kitti() {
  const Window& s = kSubmanifold;
  // clang-format off
  NetworkSpec spec = chain(Index3{1408, 1600, 41}, 4,
                           {{s, 16}, {s, 16}, {kDown, 32}, {s, 32}, {s, 32}, {kDown, 64}, {s, 64},
                            {s, 64}, {kDownUnpaddedZ, 64}, {s, 64}, {s, 64}, {kOut, 128}});
  // clang-format on
  spec.voxelization = {
      {0, -40, -3}, {70.4, 40, 1}, {0.05, 0.05, 0.1}, 5, {{"x"}, {"y"}, {"z"}, {"intensity", 0.5}}};
  return spec;
}

NetworkSpec centerpoint() {
  Builder net = nuscenes_stem();
  add_stage(net, kDownUnpaddedZ, 128);
  net.convolve(kOut, 128);
  return net.finish();
}

NetworkSpec voxelnext() {
  Builder net = nuscenes_stem();
  const std::string fourth = add_stage(net, kDown, 128);
  const std::string fifth = add_stage(net, kDown, 128);
  const std::string sixth = add_stage(net, kDown, 128);
  net.add(DropZSpec{{{fifth, 2}, {sixth, 4}}}).input = fourth;
  net.convolve({Reach::kStrided, {3, 3, 1}, {1, 1, 1}, {1, 1, 0}}, 128);
  net.convolve({Reach::kSubmanifold, {3, 3, 1}}, 128);
  return net.finish();
}

}  // namespace pointserve::gpu::networks
