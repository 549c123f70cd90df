#include "server/memory_budget.hpp"

#include <gmock/gmock.h>

#include <random>

namespace pointserve::server {
namespace {

std::uint64_t at_start(const Config& config) {
  return config.lanes.value * (config.lane_memory.value + config.lane_staging.value) +
         config.residents.total_bytes.value;
}

std::uint64_t when_full(const Config& config) {
  return at_start(config) + config.reserve_memory.value + config.reserve_staging.value +
         2 * config.queue.bytes.value + config.replies.total_bytes.value +
         config.leases.total_bytes.value;
}

Config on_jetson(std::uint64_t total, Config config = {}) {
  return fit_defaults(std::move(config), {.total_bytes = total, .integrated = true});
}

TEST(MemoryBudget, AnIntegratedGpuKeepsMostOfItsMemoryAndALaneStillHoldsAScan) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 1000; ++i) {
    const std::uint64_t total = 3500 * kMebibyte + (random() % (128 * kGibibyte) >> random() % 8);
    const Config config = on_jetson(total);
    EXPECT_LE(at_start(config), total / 9) << total;
    EXPECT_LE(when_full(config), total / 8 * 3) << total;
    EXPECT_LE(when_full(config), when_full(Config())) << total;
    EXPECT_GE(config.lanes.value, 2) << total;
    EXPECT_GE(config.lane_memory.value, 100 * kMebibyte) << total;
  }
}

TEST(MemoryBudget, ADiscreteGpuKeepsTheDefaults) {
  EXPECT_EQ(when_full(fit_defaults({}, {.total_bytes = 4 * kGibibyte})), when_full(Config()));
}

TEST(MemoryBudget, WhatTheOperatorSetStandsEvenIfItIsTheUsualDefault) {
  Config chosen;
  chosen.lanes.is_default = chosen.reserve_memory.is_default = false;
  const Config config = on_jetson(8 * kGibibyte, chosen);
  EXPECT_EQ(config.lanes.value, 4);
  EXPECT_EQ(config.reserve_memory.value, 16 * kGibibyte);
  EXPECT_EQ(config.lane_memory.value, 128 * kMebibyte);
}

TEST(MemoryBudget, AShortageGivesWhatIsNeededWhatIsFreeAndTheFlags) {
  EXPECT_EQ(explain_shortage({}, gpu::GpuMemory{4 * kGibibyte, 900 * kMebibyte}),
            "the server's pools need 3072 MiB of GPU memory and 512 MiB of pinned memory, and the "
            "GPU has 900 of its 4096 MiB free; lower --lanes, --lane-memory, --lane-staging or "
            "--resident-memory");
}

}  // namespace
}  // namespace pointserve::server
