#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "gpu/runtime/error.hpp"
#include "gpu/runtime/executor.hpp"

namespace pointserve::gpu {
namespace {

class HostExecutor final : public Executor {
 public:
  HostExecutor(Device& device, const LaneMemory& memory)
      : Executor(device, memory), block_(device.allocate(Memory::kDevice, kVariableBytes)) {
    variables_ = {block_.data(), block_.data()};
  }

  void begin(Priority /*priority*/) override { restart_clock(); }

  const std::byte* upload(std::span<const std::byte> bytes) override {
    // Staged bytes are already private. Shared ones could change under the kernels.
    const std::byte* copy = bytes.data();
    if (!staging_.contains(copy)) {
      const Clock::time_point start = Clock::now();
      auto* own = allocate<std::byte>(bytes.size());
      std::copy_n(bytes.data(), bytes.size(), own);
      copy = own;
      uploading_ += Clock::now() - start;
    }
    start_ = Clock::now();  // Compute starts when the last upload ends.
    return copy;
  }

  std::span<const std::byte> download(const void* items, Count count, size_t item_bytes) override {
    return {static_cast<const std::byte*>(items), count.capacity() * item_bytes};
  }

  RunReport finish() override {
    for (const Copy& copy : copies_) {
      if (copy.from != copy.to) std::copy_n(copy.from, copy.bytes(), copy.to);
    }
    copies_.clear();
    RunReport report = memory_report();
    report.upload_seconds = uploading_.count();
    report.compute_seconds = Seconds(Clock::now() - start_).count();
    restart_clock();
    return report;
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  void restart_clock() {
    start_ = Clock::now();
    uploading_ = {};
  }

  Block block_;
  Clock::time_point start_;
  Seconds uploading_{};
};

class HostDevice final : public Device {
 public:
  std::string name() const override { return "cpu"; }
  bool is_cuda() const override { return false; }

  Block share(std::span<std::byte> host) override {
    return {host, [](std::byte* /*data*/) {}};
  }

  std::unique_ptr<Executor> make_executor(const LaneMemory& memory) override {
    return std::make_unique<HostExecutor>(*this, memory);
  }

 private:
  Block allocate_uncounted(Memory /*kind*/, size_t bytes) override {
    auto* data = static_cast<std::byte*>(std::aligned_alloc(kAlignment, bytes));
    if (data == nullptr) {
      throw LimitExceeded("the machine has no " + std::to_string(bytes >> 20) + " MiB to spare");
    }
    return {{data, bytes}, [](std::byte* owned) { std::free(owned); }};
  }

  void write(std::byte* destination, std::span<const std::byte> bytes) override {
    std::copy_n(bytes.data(), bytes.size(), destination);
  }
};

}  // namespace

std::unique_ptr<Device> Device::cpu() {
  return std::make_unique<HostDevice>();
}

}  // namespace pointserve::gpu
