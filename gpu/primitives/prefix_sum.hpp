#pragma once

#include <utility>

#include "gpu/primitives/dispatch.hpp"
#include "gpu/runtime/atomics.hpp"
#include "gpu/runtime/host/parallel.hpp"

#ifdef __CUDACC__
#include "gpu/primitives/cuda/prefix_sum.cuh"
#endif

namespace pointserve::gpu {

// A prefix sum that needs no array of sizes or of sums, and whose total fits 32 bits.
// `Body` has
//   size(i)           called up to twice for each item;
//   emit(i, before)   called for each item, with the sum of those before it;
//   finish(total)     called once.
template <class Body>
void prefix_sum(Executor& executor, Count count, const Body& body) {
  const Scratch scratch(executor);
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::prefix_sum(executor, count, body));
  constexpr uint32_t kChunk = 4096;
  const uint32_t chunks = ceil_div(count.get(), kChunk);
  auto* starts = executor.allocate<uint32_t>(chunks);
  host::parallel_chunks(count.get(), kChunk, [&](uint32_t chunk, uint32_t begin, uint32_t end) {
    uint32_t sum = 0;
    for (uint32_t i = begin; i < end; ++i) sum += body.size(i);
    starts[chunk] = sum;
  });
  uint32_t total = 0;
  for (uint32_t chunk = 0; chunk < chunks; ++chunk) total += std::exchange(starts[chunk], total);
  host::parallel_chunks(count.get(), kChunk, [&](uint32_t chunk, uint32_t begin, uint32_t end) {
    const Body own = body;
    for (uint32_t i = begin, before = starts[chunk]; i < end; ++i) {
      const uint32_t size = own.size(i);
      own.emit(i, before);
      before += size;
    }
  });
  body.finish(total);
}

// Calls `body(i)` for every i below `count`, in any order, and adds what it returns to `*total`.
template <class Body>
void tally(Executor& executor, Count count, const Body& body, uint32_t* total) {
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::tally(*executor.program(), count, body, total));
  host::parallel_ranges(count.get(), 512, [&](uint32_t begin, uint32_t end) {
    const Body own = body;
    uint32_t sum = 0;
    for (uint32_t i = begin; i < end; ++i) sum += own(i);
    atomic_add(total, sum);
  });
}

}  // namespace pointserve::gpu
