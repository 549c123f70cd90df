#pragma once

#include "gpu/primitives/dispatch.hpp"
#include "gpu/primitives/host/select.hpp"

#ifdef __CUDACC__
#include "gpu/primitives/cuda/select.cuh"
#endif

namespace pointserve::gpu {

namespace detail {

template <class Filter>
void select(Executor& executor, Count count, const Filter& filter, uint32_t* kept_and_dropped) {
  const Scratch scratch(executor);
  POINTSERVE_RETURN_IF_CUDA(
      executor, cuda::select(executor, count, cuda::KeepOrDrop<Filter>{filter}, kept_and_dropped));
  kept_and_dropped[0] = host::select(executor, count.get(), filter);
}

}  // namespace detail

// A stable compaction, which returns how many items were kept. `Filter` has
//   keep(i)          called once for each item;
//   emit(i, rank)    called for each item kept, with the number kept before it.
template <class Filter>
Count select(Executor& executor, Count count, const Filter& filter) {
  const uint32_t zeros[2] = {};
  uint32_t* tallies = executor.variables<uint32_t>(zeros);
  detail::select(executor, count, filter, tallies);
  return {tallies, count.capacity()};
}

}  // namespace pointserve::gpu
