// Times the image operations in process, on the CPU, on a GPU if there is one, and in OpenCV.
// Under `taskset -c 0` both libraries have one thread.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "bench/image/table_reads.hpp"
#include "common/io/image_file.hpp"
#include "gpu/image/match.hpp"

#ifdef POINTSERVE_HAS_OPENCV
#include <opencv2/features2d.hpp>
#endif

namespace pointserve::gpu::bench {
namespace {

constexpr size_t kLaneBytes = size_t{512} << 20;
constexpr int kCpuRounds = 21;
constexpr int kGpuRounds = 301;
constexpr OrbOptions kOrb{.max_features = 2000};

struct Sample {
  double seconds;
  size_t results;
};

void print_median(const std::string& name, int rounds, const std::function<Sample()>& measure) {
  std::vector<Sample> samples(rounds);
  std::ranges::generate(samples, measure);
  std::ranges::sort(samples, {}, &Sample::seconds);
  const auto [seconds, results] = samples[rounds / 2];
  fmt::print("  {:32}{:10.1f} us {:8} results\n", name, 1e6 * seconds, results);
}

void time_opencv([[maybe_unused]] const v1::Image& image) {
#ifdef POINTSERVE_HAS_OPENCV
  const auto time = [](const char* name, const auto& results, const auto& job) {
    print_median(name, kCpuRounds, [&] {
      const auto start = std::chrono::steady_clock::now();
      job();
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      return Sample{taken.count(), results.size()};
    });
  };
  const cv::Mat pixels(image.height(), image.width(),
                       image.encoding() == v1::IMAGE_ENCODING_RGB8 ? CV_8UC3 : CV_8UC1,
                       const_cast<char*>(image.buffer().data().data()));
  const auto fast = cv::FastFeatureDetector::create(20);
  const auto orb = cv::ORB::create(kOrb.max_features);
  const cv::BFMatcher matcher(cv::NORM_HAMMING, true);
  std::vector<cv::KeyPoint> keypoints;
  cv::Mat descriptors;
  std::vector<cv::DMatch> matches;
  fmt::print("OpenCV {}\n", CV_VERSION);
  time("FAST, threshold 20", keypoints, [&] { fast->detect(pixels, keypoints); });
  time("ORB, 2000 features", keypoints,
       [&] { orb->detectAndCompute(pixels, cv::noArray(), keypoints, descriptors); });
  time("match, cross-checked", matches, [&] { matcher.match(descriptors, descriptors, matches); });
#else
  fmt::print("OpenCV skipped: built without libopencv-features2d-dev\n");
#endif
}

class Bench {
 public:
  Bench(std::unique_ptr<Device> device, const v1::Image& image)
      : device_(std::move(device)), image_(image) {}

  void run() {
    fmt::print("{}, on the compute clock\n", device_->name());
    time("FAST, threshold 20", [&] { return detect_fast(lane(), {upload()}, {20}).count; });
    time("ORB, 2000 features", [&] { return orb().keypoints().count; });
    time("match, cross-checked", [&] {
      const Descriptors descriptors = finished(orb()).descriptors();
      return match(lane(), descriptors, descriptors, {}).count;
    });
#ifdef POINTSERVE_HAS_CUDA
    if (device_->is_cuda()) compare_table_reads();
#endif
  }

 private:
#ifdef POINTSERVE_HAS_CUDA
  // Kernels this short are timed ten to a request, so that they and not the launch are measured.
  void compare_table_reads() {
    constexpr int kRepeats = 10;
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
      time("corners, " + read.name, corners, kRepeats);
      if (read.describe) time("descriptors, " + read.name, descriptors, kRepeats);
    }
  }
#endif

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

  void time(const std::string& name, const std::function<Count()>& job, int repeats = 1) {
    print_median(name, device_->is_cuda() ? kGpuRounds : kCpuRounds, [&] {
      lane().begin();
      const Count count = job();
      const Sample sample{lane().finish().compute_seconds / repeats, lane().read(count)};
      lane().end();
      device_->wait_for_graphs();
      return sample;
    });
  }

  std::unique_ptr<Device> device_;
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
  using pointserve::gpu::Device;
  using pointserve::gpu::bench::Bench;
  if (argc != 2) throw std::invalid_argument("usage: image_bench IMAGE");
  const pointserve::v1::Image image = pointserve::io::read_image(argv[1]);
  Bench(Device::cpu(), image).run();
  pointserve::gpu::bench::time_opencv(image);
  if (Device::cuda_present()) Bench(Device::cuda(), image).run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
