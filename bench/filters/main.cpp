// Times filter steps in this process: on the GPU, on the CPU or in PCL.

#include <fmt/core.h>
#include <google/protobuf/text_format.h>

#include <algorithm>

#include "bench/filters/pcl_peer.hpp"
#include "common/io/cloud.hpp"
#include "common/io/cloud_file.hpp"
#include "gpu/filters/chain.hpp"
#include "server/operations/steps.hpp"

namespace pointserve::bench {
namespace {

constexpr const char* kUsage =
    "usage: filter-bench cuda|cpu|pcl CLOUD STEP..., each in protobuf's text format. It prints a "
    "line of JSON for each, which is null if PCL lacks the step or was not found.";

constexpr size_t kGibibyte = size_t{1} << 30;

struct Measurement {
  double seconds;
  size_t device_bytes = 0;
};

// The median of as many runs as fit in a fraction of a second, after one to warm up.
Measurement median_of(const std::function<Measurement()>& run) {
  std::vector<Measurement> runs{run()};
  if (!(runs[0].seconds < 0.5)) return runs[0];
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

std::vector<gpu::Vec3d> finite_points(const v1::PointCloud& cloud) {
  const io::CloudView view(cloud);
  std::vector<gpu::Vec3d> points;
  for (size_t i = 0; i < view.size(); ++i) {
    const auto [x, y, z] = view.position(i);
    if (gpu::is_finite(gpu::Vec3d{x, y, z})) points.push_back({x, y, z});
  }
  return points;
}

std::vector<gpu::Step> parse_steps(std::span<const std::string> texts) {
  server::Steps steps;
  for (const std::string& text : texts) {
    if (!google::protobuf::TextFormat::ParseFromString(text, steps.Add())) {
      throw std::invalid_argument(kUsage);
    }
  }
  return server::to_steps(steps);
}

void run(const std::vector<std::string>& arguments) {
  const std::string runner = arguments.size() < 2 ? "" : arguments[0];
  if (runner != "cuda" && runner != "cpu" && runner != "pcl") throw std::invalid_argument(kUsage);
  const std::vector<gpu::Vec3d> points = finite_points(io::read_cloud(arguments[1]));
  std::optional<Engine> engine;
  if (runner != "pcl") {
    engine.emplace(runner == "cuda" ? gpu::Device::cuda() : gpu::Device::cpu()).load(points);
  }
  for (const gpu::Step& step : parse_steps(std::span(arguments).subspan(2))) {
    const Measurement median = median_of([&] {
      if (engine) return engine->run(step);
      const std::optional<peer::PclAnswer> answer = peer::run_pcl(points, step);
      return Measurement{answer ? answer->seconds : NAN};
    });
    const double bytes = static_cast<double>(median.device_bytes) /
                         static_cast<double>(std::max<size_t>(points.size(), 1));
    fmt::print("{}\n", std::isnan(median.seconds)
                           ? "null"
                           : fmt::format(R"({{"ms": {}, "scratch_bytes_per_point": {}}})",
                                         median.seconds * 1e3, bytes));
  }
}

}  // namespace
}  // namespace pointserve::bench

int main(int argc, char** argv) try {
  pointserve::bench::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "filter-bench: %s\n", error.what());
  return 1;
}
