#include "tests/gpu/engine_test.hpp"

namespace pointserve::gpu {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

struct Lane {
  std::unique_ptr<Device> device;
  Reserve device_reserve{*device, Memory::kDevice, 8192 * kMebibyte, "the test's reserve"};
  Reserve staging_reserve{*device, Memory::kStaging, 2048 * kMebibyte, "the test's reserve"};
  std::unique_ptr<Executor> executor =
      device->make_executor({512 * kMebibyte, 128 * kMebibyte, device_reserve, staging_reserve});

  // Fresh memory is zero, which would hide a read of what nothing wrote.
  explicit Lane(std::unique_ptr<Device> opened) : device(std::move(opened)) {
    executor->begin();
    const std::span<std::byte> junk = executor->stage(kMebibyte);
    std::ranges::fill(junk, std::byte{0xa5});
    for (int i = 0; i < 32; ++i) {
      executor->copy_out(junk.data(), Count(junk.size()), 1,
                         {executor->allocate<std::byte>(junk.size()), junk.size()});
    }
    executor->finish();
    executor->end();
  }
};

// Kept for the life of the process, as a server's is.
Lane& lane_of(const std::string& device) {
  static auto& lanes = *new std::map<std::string, std::unique_ptr<Lane>>;
  auto& lane = lanes[device];
  if (!lane) lane = std::make_unique<Lane>(device == "cuda" ? Device::cuda() : Device::cpu());
  return *lane;
}

}  // namespace

void EngineTest::SetUp() {
  if (GetParam() == "cuda" && !Device::cuda_present()) GTEST_SKIP() << "skipped: no GPU";
  Lane& lane = lane_of(GetParam());
  device_ = lane.device.get();
  executor_ = lane.executor.get();
  executor_->begin();
}

void EngineTest::TearDown() {
  if (executor_ == nullptr) return;
  executor_->end();
  device_->wait_for_graphs();
}

void EngineTest::next_request() {
  executor().end();
  executor().begin();
}

Cloud EngineTest::upload(const HostCloud& cloud) {
  return upload_cloud(executor(), {cloud.layout, cloud.size(), 1, 0, cloud.origin},
                      stage(cloud.bytes));
}

HostCloud EngineTest::download(const Cloud& cloud) {
  return {cloud.layout, download(cloud.data, cloud.size, cloud.layout.stride()), cloud.origin};
}

FilterResult EngineTest::run(const HostCloud& cloud, const std::vector<Step>& steps) {
  return twice(
      [&] {
        const Filtered filtered = filter(executor(), upload(cloud), steps);
        FilterResult result{download(filtered.cloud)};
        for (const auto& report : filtered.reports) result.reports.push_back(report(executor()));
        return result;
      },
      [](const FilterResult& result) { return result.cloud.bytes; });
}

}  // namespace pointserve::gpu
