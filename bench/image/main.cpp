// Times the ways to read the lookup tables of FAST and ORB on the GPU.

#include <fmt/core.h>

#include <algorithm>

#include "bench/image/table_reads.hpp"
#include "common/io/image_file.hpp"
#include "gpu/image/features.hpp"

namespace pointserve::gpu::bench {
namespace {

constexpr size_t kLaneBytes = size_t{512} << 20;
constexpr int kRounds = 301;
// Kernels this short are timed ten to a request, so that they and not the launch are measured.
constexpr int kRepeats = 10;
constexpr OrbOptions kOrb{.max_features = 2000};

class Bench {
 public:
  explicit Bench(const v1::Image& image) : image_(image) {}

  void run() {
    for (const TableRead& read : table_reads(*device_, pattern_)) {
      const auto corners = [&] {
        const Image image = to_grey(lane(), upload());
        for (int i = 1; i < kRepeats; ++i) read.find_corners(lane(), image);
        return read.find_corners(lane(), image).count;
      };
      const auto descriptors = [&] {
        const OrbFeatures features = finished(orb());
        for (int i = 0; i < kRepeats; ++i) read.describe(lane(), features);
        return features.keypoints().count;
      };
      time("corners, " + read.name, corners);
      if (read.describe) time("descriptors, " + read.name, descriptors);
    }
  }

 private:
  Executor& lane() { return *executor_; }

  Image upload() {
    const auto bytes = std::as_bytes(std::span(image_.buffer().data()));
    const std::span<std::byte> staged = lane().stage(bytes.size());
    std::ranges::copy(bytes, staged.begin());
    const auto format = static_cast<PixelFormat>(image_.encoding());
    return upload_image(lane(), {image_.width(), image_.height(), format}, staged);
  }

  OrbFeatures orb() { return {lane(), pattern_, {upload()}, kOrb}; }

  // Leaves the work so far off the clock.
  OrbFeatures finished(OrbFeatures features) {
    lane().finish();
    return features;
  }

  void time(const std::string& name, const std::function<Count()>& job) {
    std::vector<double> times(kRounds);
    uint32_t results = 0;
    for (double& seconds : times) {
      lane().begin();
      const Count count = job();
      seconds = lane().finish().compute_seconds / kRepeats;
      results = lane().read(count);
      lane().end();
      device_->wait_for_graphs();
    }
    std::ranges::sort(times);
    fmt::print("{:32}{:10.1f} us {:8} results\n", name, 1e6 * times[kRounds / 2], results);
  }

  std::unique_ptr<Device> device_ = Device::cuda();
  const v1::Image& image_;
  OrbPattern pattern_{*device_};
  Reserve device_reserve_{*device_, Memory::kDevice, 16 * kLaneBytes, "the benchmark's reserve"};
  Reserve staging_reserve_{*device_, Memory::kStaging, kLaneBytes, "the benchmark's reserve"};
  std::unique_ptr<Executor> executor_ =
      device_->make_executor({kLaneBytes, kLaneBytes / 16, device_reserve_, staging_reserve_});
};

}  // namespace
}  // namespace pointserve::gpu::bench

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: table-reads IMAGE");
  const pointserve::v1::Image image = pointserve::io::read_image(argv[1]);
  pointserve::gpu::bench::Bench(image).run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
