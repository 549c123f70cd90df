#pragma once

#include <utility>

#include "gpu/runtime/executor.hpp"
#include "gpu/runtime/host/parallel.hpp"

namespace pointserve::gpu::host {

template <class Filter>
uint32_t select(Executor& executor, uint32_t count, const Filter& filter) {
  constexpr uint32_t kChunk = 4096;
  const uint32_t chunks = ceil_div(count, kChunk);
  auto* kept = executor.allocate<uint16_t>(count);  // Within each chunk, from its start.
  auto* ranks = executor.allocate<uint32_t>(chunks + 1);

  parallel_chunks(count, kChunk, [&](uint32_t chunk, uint32_t begin, uint32_t end) {
    const Filter own = filter;
    uint32_t found = 0;
    for (uint32_t i = begin; i < end; ++i) {
      kept[begin + found] = static_cast<uint16_t>(i - begin);
      found += own.keep(i) ? 1 : 0;
    }
    ranks[chunk] = found;
  });

  uint32_t total = 0;
  for (uint32_t chunk = 0; chunk < chunks; ++chunk) total += std::exchange(ranks[chunk], total);
  ranks[chunks] = total;

  parallel_chunks(count, kChunk, [&](uint32_t chunk, uint32_t begin, uint32_t /*end*/) {
    const Filter own = filter;
    const uint32_t first = ranks[chunk];
    const uint32_t found = ranks[chunk + 1] - first;
    for (uint32_t k = 0; k < found; ++k) own.emit(begin + kept[begin + k], first + k);
  });
  return total;
}

}  // namespace pointserve::gpu::host
