#pragma once

#include "gpu/primitives/dispatch.hpp"
#include "gpu/primitives/host/select.hpp"

#ifdef __CUDACC__
#include "gpu/primitives/cuda/select.cuh"
#endif

namespace pointserve::gpu {

// The verdict that keeps an item. Any other is the number of a reason to drop it.
inline constexpr uint32_t kKeep = 0;

// A stable compaction, which adds to `tallies[v]` the number of items with verdict v. `Selector`
// has
//   kVerdicts        how many verdicts there are, at most 32;
//   verdict(i)       called once for each item;
//   emit(i, rank)    called for each item kept, with the number kept before it.
template <class Selector>
void select(Executor& executor, Count count, const Selector& selector, uint32_t* tallies) {
  const Scratch scratch(executor);
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::select(executor, count, selector, tallies));
  host::select(executor, count.get(), selector, tallies);
}

template <class Filter>
struct KeepOrDrop {
  static constexpr uint32_t kVerdicts = 2;

  Filter filter;

  POINTSERVE_HD uint32_t verdict(uint32_t i) const { return filter.keep(i) ? kKeep : 1; }
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const { filter.emit(i, rank); }
};

// The same for a filter with `keep(i)` in place of verdicts. Returns how many were kept.
template <class Filter>
Count select(Executor& executor, Count count, const Filter& filter) {
  const uint32_t zeros[2] = {};
  uint32_t* tallies = executor.variables<uint32_t>(zeros);
  select(executor, count, KeepOrDrop<Filter>{filter}, tallies);
  return {tallies + kKeep, count.capacity()};
}

}  // namespace pointserve::gpu
