#include "gpu/sparse/calibration.hpp"

#include <algorithm>
#include <random>

#include "gpu/runtime/error.hpp"
#include "gpu/sparse/inference.hpp"

namespace pointserve::gpu {
namespace {

constexpr uint32_t kSmallestSize = 256;
constexpr uint32_t kLargestMeasured = 1U << 18;
constexpr uint32_t kLargestSize = 1U << 20;
constexpr double kSlowestMeasured = 0.025;  // Seconds. Keeps a load on the CPU short.
// A GPU's times vary by a few percent; a CPU shares its cores and caches.
constexpr double kGpuMargin = 1.25;
constexpr double kCpuMargin = 2;
// For the reruns and cache misses that larger inputs may meet, beyond growing in proportion.
constexpr double kExtrapolationMargin = 2;

// Odd coordinates feed the most outputs of a strided layer, and voxels that are far apart share
// none of them: this makes the most sites. A grid too small for that gives fewer voxels.
std::vector<Site> scattered_sites(Grid grid, uint32_t count) {
  const Grid odd{highest(grid.size / 2, {1, 1, 1})};
  std::mt19937_64 random(count);
  std::vector<uint64_t> keys(std::min<uint64_t>(count, odd.cells()));
  // One from each equal run of keys, so that none repeats.
  const double run = double(odd.cells()) / double(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    keys[i] = std::min(uint64_t(double(i) * run) + random() % uint64_t(run), odd.cells() - 1);
  }
  std::ranges::shuffle(keys, random);
  std::vector<Site> sites(keys.size());
  std::ranges::transform(keys, sites.begin(), [&](uint64_t key) {
    const Site s = odd.site(key);
    const Index3 at = grid.corner + lowest(Index3{s.x, s.y, s.z} * 2 + Index3{1, 1, 1},
                                           grid.size - Index3{1, 1, 1});
    return Site{0, at.z, at.y, at.x};
  });
  return sites;
}

class Stopwatch {
 public:
  Stopwatch(Device& device, const Network& network, size_t memory_bytes)
      : device_(device),
        network_(network),
        device_reserve_(device, Memory::kDevice, memory_bytes, "calibration"),
        staging_reserve_(device, Memory::kStaging, memory_bytes / 4, "calibration"),
        executor_(
            device.make_executor({kAlignment, kAlignment, device_reserve_, staging_reserve_})) {}

  // With every output returned. Features do not change the time; zeros are the least likely to
  // overflow.
  double network_seconds(const std::vector<Site>& sites) {
    const uint32_t channels = network_.tensors()[0].channels;
    const std::vector<float> features(sites.size() * channels);
    return median_seconds([&](Executor& executor) {
      Inference inference(
          executor, network_,
          upload_voxels(executor, stage(sites), stage(features), ScalarType::kFloat32, channels));
      double seconds = 0;
      do {
        for (const InferenceOutput& output : inference.outputs()) {
          if (!output.dense()) fetch(output.coords, output.rows, sizeof(Site));
          fetch(output.features, output.rows, output.row_values() * sizeof(float));
        }
        seconds += executor.finish().compute_seconds;
      } while (inference.rerun_if_needed(executor));
      return seconds;
    });
  }

  // Of points in no order, all within the model's range.
  double voxelization_seconds(uint32_t count) {
    if (!network_.voxelization()) return 0;
    Voxelization voxelization = *network_.voxelization();
    for (InputFeature& feature : voxelization.features) feature = {"x"};
    std::mt19937 random(count);
    const auto along = [&](uint32_t axis) {
      return std::uniform_real_distribution(voxelization.min[axis], voxelization.max[axis])(random);
    };
    std::vector<Vec3f> points(count);
    for (Vec3f& point : points) point = Vec3d{along(0), along(1), along(2)}.as<float>();
    return median_seconds([&](Executor& executor) {
      const Cloud cloud = upload_cloud(executor, {Layout::xyz(), count}, stage(points));
      voxelize(executor, {{cloud}}, voxelization, network_.levels()[0].grid);
      return executor.finish().compute_seconds;
    });
  }

 private:
  // The first run has the graph built and the memory touched.
  template <class Request>
  double median_seconds(const Request& request) {
    std::vector<double> times(device_.is_cuda() ? 5 : 3);
    for (double& time : times) {
      const auto end = [](Executor* executor) { executor->end(); };
      const std::unique_ptr<Executor, decltype(end)> begun(executor_.get());
      executor_->begin(Priority::kLow);
      time = request(*executor_);
      device_.wait_for_graphs();
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

  template <class T>
  std::span<const std::byte> stage(const std::vector<T>& values) {
    const std::span<std::byte> staged = executor_->stage(values.size() * sizeof(T));
    std::ranges::copy(std::as_bytes(std::span(values)), staged.begin());
    return staged;
  }

  void fetch(const void* rows, Count count, size_t row_bytes) {
    executor_->download(rows, count, row_bytes);
  }

  Device& device_;
  const Network& network_;
  Reserve device_reserve_;
  Reserve staging_reserve_;
  std::unique_ptr<Executor> executor_;
};

std::vector<ComputeBound> measure(Device& device, const Network& network, size_t memory_bytes) {
  const Grid grid = network.levels()[0].grid;
  const double margin = device.is_cuda() ? kGpuMargin : kCpuMargin;
  std::vector<ComputeBound> bounds;
  double slowest = 0;
  double slowest_voxelization = 0;
  try {
    for (uint32_t size = kSmallestSize; size <= kLargestMeasured && slowest < kSlowestMeasured;
         size *= 2) {
      Stopwatch stopwatch(device, network, memory_bytes);
      slowest = std::max({slowest, stopwatch.network_seconds(scattered_sites(grid, size)),
                          stopwatch.network_seconds(packed_sites(grid, size))});
      slowest_voxelization = std::max(slowest_voxelization, stopwatch.voxelization_seconds(size));
      bounds.push_back({size, margin * slowest, margin * slowest_voxelization});
    }
  } catch (const LimitExceeded&) {
    return bounds;  // Larger sizes are extrapolated, like those that would take too long.
  }
  return bounds;
}

}  // namespace

std::vector<Site> packed_sites(Grid grid, uint32_t count) {
  Grid block{{1, 1, 1}};
  while (block.cells() < std::min<uint64_t>(count, grid.cells())) {
    block.size = lowest(block.size + Index3{1, 1, 1}, grid.size);
  }
  std::vector<Site> sites(std::min<uint64_t>(count, block.cells()));
  for (size_t i = 0; i < sites.size(); ++i) sites[i] = block.site(i);
  return sites;
}

std::vector<ComputeBound> calibrate(Device& device, const Network& network, size_t memory_bytes) {
  std::vector<ComputeBound> bounds = measure(device, network, memory_bytes);
  if (bounds.empty()) return bounds;
  const ComputeBound last = bounds.back();
  for (uint32_t size = 2 * last.size; size <= kLargestSize; size *= 2) {
    const double factor = kExtrapolationMargin * size / last.size;
    bounds.push_back({size, factor * last.network_seconds, factor * last.voxelization_seconds});
  }
  return bounds;
}

std::optional<double> bound_seconds(std::span<const ComputeBound> bounds, uint32_t voxels,
                                    uint64_t points) {
  const auto network = std::ranges::lower_bound(bounds, voxels, {}, &ComputeBound::size);
  const auto cloud = std::ranges::lower_bound(bounds, points, {}, &ComputeBound::size);
  if (network == bounds.end() || cloud == bounds.end()) return std::nullopt;
  return network->network_seconds + (points > 0 ? cloud->voxelization_seconds : 0);
}

}  // namespace pointserve::gpu
