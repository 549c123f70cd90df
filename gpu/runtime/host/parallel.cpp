#include "gpu/runtime/host/parallel.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_scan.h>

#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu::host {

using Range = tbb::blocked_range<uint32_t>;

void parallel_ranges(uint32_t count, uint32_t grain,
                     const std::function<void(uint32_t, uint32_t)>& body) {
  if (count <= grain) return body(0, count);
  tbb::parallel_for(Range(0, count, grain),
                    [&](const Range& range) { body(range.begin(), range.end()); });
}

void parallel_chunks(uint32_t count, uint32_t size,
                     const std::function<void(uint32_t, uint32_t, uint32_t)>& body) {
  parallel_ranges(ceil_div(count, size), 1, [&](uint32_t first, uint32_t last) {
    for (uint32_t chunk = first; chunk < last; ++chunk) {
      body(chunk, chunk * size, lesser(count, (chunk + 1) * size));
    }
  });
}

void parallel_scan(uint32_t count, uint32_t grain, const ScanBody& body) {
  if (count <= grain) return static_cast<void>(body(0, count, 0));
  const auto scan = [&](const Range& range, uint32_t before, bool is_final) {
    return before +
           body(range.begin(), range.end(), is_final ? std::optional(before) : std::nullopt);
  };
  tbb::parallel_scan(Range(0, count, grain), 0U, scan, std::plus<>());
}

}  // namespace pointserve::gpu::host
