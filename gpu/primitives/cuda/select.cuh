#pragma once

#include "gpu/runtime/cuda/kernel.cuh"
#include "gpu/runtime/executor.hpp"

// Each warp owns a run of consecutive items. One kernel judges them and counts; the next adds up
// the counts before its own and emits. No block ever waits for another.

namespace pointserve::gpu::cuda {

inline constexpr uint32_t kSelectThreads = 512;
inline constexpr uint32_t kSelectWarps = kSelectThreads / kWarp;

template <class Selector>
struct Select {
  Count count;
  Selector selector;
  uint32_t* tallies;
  uint32_t* kept_masks;  // One bit an item.
  uint32_t* warp_totals;
  uint32_t* block_totals;
};

// This warp's items, in rounds of 32.
struct WarpRounds {
  uint32_t warp = thread_in_grid() / kWarp;
  uint32_t first;
  uint32_t last;

  __device__ explicit WarpRounds(uint32_t count) {
    const uint32_t rounds = ceil_div(count, kWarp);
    const uint32_t each = ceil_div(rounds, threads_in_grid() / kWarp);
    first = warp * each;
    last = min(rounds, first + each);
  }
};

__device__ __forceinline__ uint32_t sum_before_warp(const uint32_t* warp_totals,
                                                    const uint32_t* block_totals) {
  const uint32_t warp = thread_in_grid() / kWarp;
  const uint32_t sibling = blockIdx.x * kSelectWarps + lane_id();
  uint32_t before = sibling < warp ? warp_totals[sibling] : 0;
#pragma unroll 8
  for (uint32_t block = lane_id(); block < blockIdx.x; block += kWarp) {
    before += block_totals[block];
  }
  return warp_sum(before);
}

template <class Selector>
__global__ void __launch_bounds__(kSelectThreads) judge_kernel(const Select<Selector>* arguments) {
  __shared__ uint32_t block_tallies[kWarp];
  if (threadIdx.x < kWarp) block_tallies[threadIdx.x] = 0;
  __syncthreads();
  const Select<Selector> job = enter(arguments);
  const uint32_t count = job.count.get();
  const WarpRounds rounds(count);

  uint32_t tally = 0;  // Lane v counts verdict v.
  for (uint32_t round = rounds.first; round < rounds.last; ++round) {
    const uint32_t i = round * kWarp + lane_id();
    const uint32_t verdict = i < count ? job.selector.verdict(i) : kNoIndex;
#pragma unroll
    for (uint32_t v = 0; v < Selector::kVerdicts; ++v) {
      const uint32_t mask = __ballot_sync(kAllLanes, verdict == v);
      if (lane_id() == v) tally += __popc(mask);
      if (v == 0 && lane_id() == 0) job.kept_masks[round] = mask;
    }
  }

  if (lane_id() == 0) job.warp_totals[rounds.warp] = tally;
  if (tally != 0) atomicAdd(block_tallies + lane_id(), tally);
  __syncthreads();
  if (threadIdx.x == 0) job.block_totals[blockIdx.x] = block_tallies[0];
  if (threadIdx.x < Selector::kVerdicts && block_tallies[threadIdx.x] != 0) {
    atomicAdd(job.tallies + threadIdx.x, block_tallies[threadIdx.x]);
  }
}

template <class Selector>
__global__ void __launch_bounds__(kSelectThreads) emit_kernel(const Select<Selector>* arguments) {
  const Select<Selector> job = enter(arguments);
  const WarpRounds rounds(job.count.get());
  uint32_t rank = sum_before_warp(job.warp_totals, job.block_totals);
  for (uint32_t round = rounds.first; round < rounds.last; ++round) {
    const uint32_t mask = job.kept_masks[round];
    const uint32_t own = 1U << lane_id();
    if ((mask & own) != 0) {
      job.selector.emit(round * kWarp + lane_id(), rank + __popc(mask & (own - 1)));
    }
    rank += __popc(mask);
  }
}

// Adds to `tallies[v]` the number of items with verdict v. `Selector` has
//   kVerdicts        how many verdicts there are, at most 32;
//   verdict(i)       0 to keep the item, or else the number of a reason to drop it;
//   emit(i, rank)    called for each item kept, with the number kept before it.
template <class Selector>
void select(Executor& executor, Count count, const Selector& selector, uint32_t* tallies) {
  static_assert(Selector::kVerdicts <= kWarp);
  Program& program = *executor.program();
  const uint32_t blocks = program.blocks_for(ceil_div(count.capacity(), kSelectThreads), 2);
  const Select<Selector> job{count,
                             selector,
                             tallies,
                             executor.allocate<uint32_t>(ceil_div(count.capacity(), kWarp)),
                             executor.allocate<uint32_t>(blocks * kSelectWarps),
                             executor.allocate<uint32_t>(blocks)};
  program.launch(judge_kernel<Selector>, {blocks, kSelectThreads}, job);
  program.launch(emit_kernel<Selector>, {blocks, kSelectThreads}, job);
}

template <class Filter>
struct KeepOrDrop {
  static constexpr uint32_t kVerdicts = 2;

  Filter filter;

  POINTSERVE_HD uint32_t verdict(uint32_t i) const { return filter.keep(i) ? 0 : 1; }
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const { filter.emit(i, rank); }
};

}  // namespace pointserve::gpu::cuda
