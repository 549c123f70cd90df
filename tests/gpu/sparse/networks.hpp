#pragma once

#include <map>
#include <random>

#include "gpu/sparse/network_spec.hpp"

// Networks with seeded weights.
namespace pointserve::gpu::networks {

inline constexpr Window kSubmanifold{Reach::kSubmanifold, {3, 3, 3}};
inline constexpr Window kDown{Reach::kStrided, {3, 3, 3}, {2, 2, 2}, {1, 1, 1}};
inline constexpr Window kDownUnpaddedZ{Reach::kStrided, {3, 3, 3}, {2, 2, 2}, {1, 1, 0}};
inline constexpr Window kOut{Reach::kStrided, {1, 1, 3}, {1, 1, 2}};

// Appends layers, named "0", "1" and so on, each of which reads the one before.
class Builder {
 public:
  Builder(std::optional<Index3> grid, uint32_t channels);

  // With bias, BatchNorm and ReLU.
  LayerSpec& convolve(const Window& window, uint32_t channels);
  // With nothing after it. It gives `channels`, or as many as it is given.
  LayerSpec& add(decltype(LayerSpec::kind) kind, uint32_t channels = 0);
  void add_residual_block();

  const std::string& last() const { return spec_.layers.back().name; }
  // The last layer is the output "out".
  NetworkSpec finish() const;

 private:
  std::vector<float> uniform(size_t count, float low, float high);

  NetworkSpec spec_;
  uint32_t channels_;
  std::mt19937 random_{1};
};

NetworkSpec chain(std::optional<Index3> grid, uint32_t channels,
                  const std::vector<std::pair<Window, uint32_t>>& layers);

// The presets' shapes.
NetworkSpec second_kitti();
NetworkSpec centerpoint();
NetworkSpec voxelnext();

}  // namespace pointserve::gpu::networks
