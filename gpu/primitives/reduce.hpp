#pragma once

#include "gpu/primitives/dispatch.hpp"
#include "gpu/primitives/host/loops.hpp"
#include "gpu/runtime/host/parallel.hpp"

#ifdef __CUDACC__
#include "gpu/primitives/cuda/reduce.cuh"
#endif

namespace pointserve::gpu {

// Folds the items into one value, in an order that depends on their number alone. `Reducer` has
//   Value             which starts as the identity and has `merge(other)`;
//   add(value, i)     which folds in one item;
//   finish(value)     called once, with the total, even if there were no items.
template <class Reducer>
void reduce(Executor& executor, Count count, const Reducer& reducer) {
  const Scratch scratch(executor);
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::reduce(executor, count, reducer));

  using Value = typename Reducer::Value;
  constexpr uint32_t kChunk = 1024;
  const uint32_t chunks = ceil_div(count.get(), kChunk);
  auto* partials = executor.allocate<Value>(chunks);
  host::parallel_chunks(count.get(), kChunk, [&](uint32_t chunk, uint32_t begin, uint32_t end) {
    partials[chunk] = host::fold<Value>(reducer, begin, end);
  });
  Value total{};
  for (uint32_t chunk = 0; chunk < chunks; ++chunk) total.merge(partials[chunk]);
  reducer.finish(total);
}

}  // namespace pointserve::gpu
