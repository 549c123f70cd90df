#pragma once

#include <gmock/gmock.h>

#include <random>
#include <string>
#include <vector>

#include "gpu/filters/chain.hpp"
#include "gpu/math/rigid.hpp"
#include "tests/gpu/host_cloud.hpp"

namespace pointserve::gpu {

struct FilterResult {
  HostCloud cloud;
  std::vector<StepReport> reports;
};

// Gives each test an executor of the device named by its parameter, with a request begun.
class EngineTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  Device& device() { return *device_; }
  Executor& executor() { return *executor_; }
  void next_request();

  template <class T>
  std::span<const std::byte> stage(const std::vector<T>& values) {
    const std::span<std::byte> staged = executor().stage(values.size() * sizeof(T));
    std::ranges::copy(std::as_bytes(std::span(values)), staged.begin());
    return staged;
  }

  template <class T>
  const T* upload(const std::vector<T>& values) {
    return reinterpret_cast<const T*>(executor().upload(stage(values)));
  }

  Cloud upload(const HostCloud& cloud);

  // Finishes the work issued so far, and returns `count` times `width` values.
  template <class T>
  std::vector<T> download(const T* values, Count count, size_t width = 1) {
    const std::span<std::byte> staged = executor().stage(count.capacity() * width * sizeof(T));
    executor().copy_out(values, count, width * sizeof(T), staged);
    last_run_ = executor().finish();
    const auto* first = reinterpret_cast<const T*>(staged.data());
    return {first, first + executor().read(count) * width};
  }

  HostCloud download(const Cloud& cloud);

  // Runs `request` twice, which on CUDA is once from a graph, and expects the same bits.
  template <class Request, class Bits>
  auto twice(const Request& request, const Bits& bits) {
    next_request();
    const auto first = request();
    device().wait_for_graphs();
    next_request();
    auto second = request();
    EXPECT_FALSE(last_run_.graph_miss);
    EXPECT_TRUE(std::invoke(bits, first) == std::invoke(bits, second)) << "two runs differ";
    return second;
  }

  FilterResult run(const HostCloud& cloud, const std::vector<Step>& steps);

  RunReport last_run_;

 private:
  Device* device_ = nullptr;
  Executor* executor_ = nullptr;
};

}  // namespace pointserve::gpu

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a class's name.
#define ON_EVERY_EXECUTOR(Suite)                         \
  class Suite : public ::pointserve::gpu::EngineTest {}; \
  INSTANTIATE_ON_EVERY_EXECUTOR(Suite)
// NOLINTEND(bugprone-macro-parentheses)

#define INSTANTIATE_ON_EVERY_EXECUTOR(Suite)                        \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("cpu", "cuda"), \
                           [](const auto& test) { return test.param; })

#define EXPECT_REFUSED(statement, text)                                                       \
  EXPECT_THAT([&] { statement; }, testing::ThrowsMessage<::pointserve::gpu::InvalidArgument>( \
                                      testing::HasSubstr(text)))
