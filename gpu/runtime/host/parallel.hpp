#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace pointserve::gpu::host {

// Calls `body(begin, end)` on ranges that cover [0, count), from all cores. Ranges are not split
// below about `grain` items.
void parallel_ranges(std::uint32_t count, std::uint32_t grain,
                     const std::function<void(std::uint32_t, std::uint32_t)>& body);

// Calls `body(chunk, begin, end)` on chunks of exactly `size` items, except the last. The cuts do
// not depend on the number of threads.
void parallel_chunks(std::uint32_t count, std::uint32_t size,
                     const std::function<void(std::uint32_t, std::uint32_t, std::uint32_t)>& body);

// For a `body(begin, end, before)` that returns its range's share of a running total. Each item is
// in one call that has the total before it. Threads that work ahead first ask without one.
using ScanBody =
    std::function<std::uint32_t(std::uint32_t, std::uint32_t, std::optional<std::uint32_t>)>;
void parallel_scan(std::uint32_t count, std::uint32_t grain, const ScanBody& body);

}  // namespace pointserve::gpu::host
