// Times each filter step in this process, on the GPU, on the CPU and in PCL, at a range of sizes.

#include <fmt/core.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <iostream>

#include "bench/filters/pcl_peer.hpp"
#include "bench/filters/scenes.hpp"
#include "gpu/filters/chain.hpp"

namespace pointserve::bench {
namespace {

constexpr const char* kUsage = R"(Usage: filter-bench cuda|cpu|cpu1|pcl SCENE [POINTS...]
SCENE is outdoor, indoor, depth or a cloud file. cpu1 is one thread. Prints CSV.
)";

constexpr size_t kGibibyte = size_t{1} << 30;

struct Measurement {
  double seconds;
  size_t device_bytes = 0;
};

// The median of as many runs as fit in a fraction of a second, after one to warm up.
Measurement median_of(const std::function<Measurement()>& run) {
  std::vector<Measurement> runs{run()};
  if (runs[0].seconds > 0.5) return runs[0];
  runs.clear();
  for (double spent = 0; runs.size() < 31 && spent < 0.1; spent += runs.back().seconds)
    runs.push_back(run());
  std::ranges::sort(runs, {}, &Measurement::seconds);
  return runs[runs.size() / 2];
}

class Engine {
 public:
  explicit Engine(std::unique_ptr<gpu::Device> device) : device_(std::move(device)) {}

  // The input and the output stay on the device.
  void load(const std::vector<gpu::Vec3d>& points) {
    std::vector<gpu::Vec3f> packed(points.size());
    std::ranges::transform(points, packed.begin(), &gpu::Vec3d::as<float>);
    input_ = device_->copy_of(std::as_bytes(std::span(packed)));
    size_ = points.size();
  }

  Measurement run(const gpu::Step& step) {
    executor_->begin();
    const gpu::Cloud cloud{gpu::Layout::xyz(), input_.data(), gpu::Count(size_)};
    const size_t output = gpu::filter(*executor_, cloud, {&step, 1}).cloud.capacity_bytes();
    const gpu::RunReport report = executor_->finish();
    executor_->end();
    if (report.graph_miss) device_->wait_for_graphs();
    return {report.compute_seconds, report.device_bytes - output};
  }

 private:
  std::unique_ptr<gpu::Device> device_;
  gpu::Reserve device_reserve_{*device_, gpu::Memory::kDevice, 8 * kGibibyte,
                               "the benchmark's reserve"};
  gpu::Reserve staging_reserve_{*device_, gpu::Memory::kStaging, kGibibyte,
                                "the benchmark's reserve"};
  std::unique_ptr<gpu::Executor> executor_ =
      device_->make_executor({kGibibyte / 2, kGibibyte / 64, device_reserve_, staging_reserve_});
  gpu::Block input_;
  size_t size_ = 0;
};

void compare(const std::string& runner, const std::string& scene_name,
             const std::vector<size_t>& sizes) {
  std::optional<Engine> engine;
  if (runner != "pcl") engine.emplace(runner == "cuda" ? gpu::Device::cuda() : gpu::Device::cpu());
  if (runner == "pcl" && !peer::has_pcl())
    throw std::runtime_error("install libpcl-dev and build again");

  std::cout << "runner,step,points,ms,ns_per_point,scratch_bytes_per_point\n";
  for (const size_t size : sizes) {
    const Scene scene = make_scene(scene_name, size);
    const auto points = static_cast<double>(scene.points.size());
    if (engine) engine->load(scene.points);
    for (const NamedStep& named : steps_for(scene.detail)) {
      const Measurement median = median_of([&] {
        if (engine) return engine->run(named.step);
        return Measurement{peer::run_pcl(scene.points, named.step)
                               .value_or(peer::PclAnswer{.seconds = NAN})
                               .seconds};
      });
      if (std::isnan(median.seconds)) continue;
      std::cout << fmt::format("{},{},{},{:.4f},{:.2f},{:.0f}\n", runner, named.name, points,
                               median.seconds * 1e3, median.seconds * 1e9 / points,
                               static_cast<double>(median.device_bytes) / points)
                << std::flush;
    }
  }
}

int run(const std::vector<std::string>& arguments) {
  const std::vector<std::string> runners{"cuda", "cpu", "cpu1", "pcl"};
  if (arguments.size() < 2 || std::ranges::count(runners, arguments[0]) == 0) {
    std::cerr << kUsage;
    return 2;
  }
  std::vector<size_t> sizes;
  for (const std::string& size : std::span(arguments).subspan(2))
    sizes.push_back(std::max(std::stoul(size), 16UL));
  if (sizes.empty()) sizes = {1'000, 10'000, 100'000, 1'000'000, 10'000'000};
  tbb::task_arena(arguments[0] == "cpu1" ? 1 : tbb::task_arena::automatic).execute([&] {
    compare(arguments[0], arguments[1], sizes);
  });
  return 0;
}

}  // namespace
}  // namespace pointserve::bench

int main(int argc, char** argv) {
  try {
    return pointserve::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "filter-bench: " << error.what() << '\n';
    return 1;
  }
}
