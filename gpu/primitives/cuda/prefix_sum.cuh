#pragma once

#include "gpu/primitives/cuda/select.cuh"

// As in select, each warp owns a run of items, and no block ever waits for another.

namespace pointserve::gpu::cuda {

template <class Body>
struct PrefixSum {
  Count count;
  Body body;
  uint32_t* warp_totals;
  uint32_t* block_totals;
};

// The sum over the block, for its first warp. Warp w's own sum is left in `of_warps[w]`.
__device__ __forceinline__ uint32_t block_sum(uint32_t value, uint32_t* of_warps) {
  value = warp_sum(value);
  if (lane_id() == 0) of_warps[threadIdx.x / kWarp] = value;
  __syncthreads();
  return warp_sum(threadIdx.x < kSelectWarps ? of_warps[threadIdx.x] : 0);
}

template <class Body>
__global__ void __launch_bounds__(kSelectThreads) measure_kernel(const PrefixSum<Body>* arguments) {
  const PrefixSum<Body> job = enter(arguments);
  const uint32_t count = job.count.get();
  const WarpRounds rounds(count);
  uint32_t sum = 0;
#pragma unroll 4
  for (uint32_t round = rounds.first; round < rounds.last; ++round) {
    const uint32_t i = round * kWarp + lane_id();
    sum += i < count ? job.body.size(i) : 0;
  }
  sum = block_sum(sum, job.warp_totals + blockIdx.x * kSelectWarps);
  if (threadIdx.x == 0) job.block_totals[blockIdx.x] = sum;
}

template <class Body>
__global__ void __launch_bounds__(kSelectThreads) place_kernel(const PrefixSum<Body>* arguments) {
  const PrefixSum<Body> job = enter(arguments);
  const uint32_t count = job.count.get();
  const WarpRounds rounds(count);
  uint32_t before = sum_before_warp(job.warp_totals, job.block_totals);
  for (uint32_t round = rounds.first; round < rounds.last; ++round) {
    const uint32_t i = round * kWarp + lane_id();
    const uint32_t size = i < count ? job.body.size(i) : 0;
    uint32_t through = size;
#pragma unroll
    for (uint32_t step = 1; step < kWarp; step *= 2) {
      const uint32_t lower = __shfl_up_sync(kAllLanes, through, step);
      through += lane_id() >= step ? lower : 0;
    }
    if (i < count) job.body.emit(i, before + through - size);
    before += __shfl_sync(kAllLanes, through, kWarp - 1);
  }
  if (thread_in_grid() + 1 == threads_in_grid()) job.body.finish(before);
}

template <class Body>
void prefix_sum(Executor& executor, Count count, const Body& body) {
  Program& program = *executor.program();
  const uint32_t blocks = program.blocks_for(ceil_div(count.capacity(), kSelectThreads), 2);
  const PrefixSum<Body> job{count, body, executor.allocate<uint32_t>(blocks * kSelectWarps),
                            executor.allocate<uint32_t>(blocks)};
  program.launch(measure_kernel<Body>, {blocks, kSelectThreads}, job);
  program.launch(place_kernel<Body>, {blocks, kSelectThreads}, job);
}

template <class Body>
struct Tally {
  Count count;
  Body body;
  uint32_t* total;
};

template <class Body>
__global__ void __launch_bounds__(kSelectThreads) tally_kernel(const Tally<Body>* arguments) {
  __shared__ uint32_t of_warps[kSelectWarps];
  const Tally<Body> job = enter(arguments);
  const uint32_t count = job.count.get();
  uint32_t sum = 0;
  for (uint32_t i = thread_in_grid(); i < count; i += threads_in_grid()) sum += job.body(i);
  sum = block_sum(sum, of_warps);
  if (threadIdx.x == 0) atomicAdd(job.total, sum);
}

template <class Body>
void tally(Program& program, Count count, const Body& body, uint32_t* total) {
  const uint32_t blocks = program.blocks_for(ceil_div(count.capacity(), kSelectThreads), 2);
  program.launch(tally_kernel<Body>, {blocks, kSelectThreads}, Tally<Body>{count, body, total});
}

}  // namespace pointserve::gpu::cuda
