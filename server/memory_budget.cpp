#include "server/memory_budget.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pointserve::server {
namespace {

// Below this, two lanes that hold a scan each serve better than four that do not.
constexpr std::uint64_t kRoomForAllLanes = 12 * kGibibyte;

void lower(Limit& limit, std::uint64_t most) {
  if (limit.is_default) limit.value = std::min(limit.value, most);
}

}  // namespace

Config fit_defaults(Config config, const gpu::GpuMemory& memory) {
  if (!memory.integrated) return config;
  const auto share = [&memory](Limit& limit, std::uint64_t parts) {
    lower(limit, memory.total_bytes / parts / kMebibyte * kMebibyte);
  };
  if (memory.total_bytes < kRoomForAllLanes) lower(config.lanes, 2);
  share(config.lane_memory, 16 * config.lanes.value);
  share(config.lane_staging, 64 * config.lanes.value);
  share(config.reserve_memory, 8);
  share(config.reserve_staging, 32);
  share(config.request_bytes, 32);
  share(config.queue.bytes, 64);
  for (QuotaLimits* quota : {&config.residents, &config.replies, &config.leases}) {
    share(quota->total_bytes, 32);
    share(quota->client_bytes, 64);
  }
  return config;
}

std::string explain_shortage(const Config& config, const std::optional<gpu::GpuMemory>& memory) {
  const std::uint64_t lanes = config.lanes.value;
  const Limit& residents = config.residents.total_bytes;
  const std::uint64_t device = (lanes * config.lane_memory.value + residents.value) / kMebibyte;
  const std::uint64_t staging = lanes * config.lane_staging.value / kMebibyte;
  const std::string need =
      memory ? fmt::format(
                   "{} MiB of GPU memory and {} MiB of pinned memory, and the GPU has {} "
                   "of its {} MiB free",
                   device, staging, memory->free_bytes / kMebibyte, memory->total_bytes / kMebibyte)
             : fmt::format("{} MiB", device + staging);
  return fmt::format("the server's pools need {}; lower {}, {}, {} or {}", need, config.lanes.flag,
                     config.lane_memory.flag, config.lane_staging.flag, residents.flag);
}

}  // namespace pointserve::server
