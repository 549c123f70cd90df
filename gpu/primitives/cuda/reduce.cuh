#pragma once

#include <cub/block/block_reduce.cuh>

#include "gpu/runtime/cuda/kernel.cuh"
#include "gpu/runtime/executor.hpp"

namespace pointserve::gpu::cuda {

// The same on every GPU and for every capacity, since they decide the order of a sum.
inline constexpr uint32_t kReduceThreads = 256;
inline constexpr uint32_t kReduceBlocks = 128;

template <class Reducer>
struct Reduce {
  Count count;
  Reducer reducer;
  typename Reducer::Value* partials;
  uint32_t* arrivals;
};

struct Merge {
  template <class Value>
  __device__ Value operator()(Value value, const Value& other) const {
    value.merge(other);
    return value;
  }
};

// Each block leaves a partial result, and whichever is the last to do so merges them all in order.
template <class Reducer>
__global__ void __launch_bounds__(kReduceThreads) reduce_kernel(const Reduce<Reducer>* arguments) {
  using Value = typename Reducer::Value;
  using BlockReduce = cub::BlockReduce<Value, kReduceThreads>;
  __shared__ typename BlockReduce::TempStorage storage;

  const Reduce<Reducer> job = enter(arguments);
  const uint32_t count = job.count.get();
  const uint32_t blocks = min(kReduceBlocks, max(1U, ceil_div(count, kReduceThreads)));
  if (blockIdx.x >= blocks) return;

  Value value{};
  for (uint32_t i = thread_in_grid(); i < count; i += threads_in_grid()) job.reducer.add(value, i);
  value = BlockReduce(storage).Reduce(value, Merge());

  bool last = false;
  if (threadIdx.x == 0) {
    job.partials[blockIdx.x] = value;
    __threadfence();
    // Wraps to zero, ready for the next round of a loop.
    last = atomicInc(job.arrivals, blocks - 1) == blocks - 1;
    __threadfence();
  }
  if (!__syncthreads_or(last)) return;

  value = threadIdx.x < blocks ? job.partials[threadIdx.x] : Value{};
  value = BlockReduce(storage).Reduce(value, Merge());
  if (threadIdx.x == 0) job.reducer.finish(value);
}

template <class Reducer>
void reduce(Executor& executor, Count count, const Reducer& reducer) {
  executor.program()->launch(
      reduce_kernel<Reducer>, {kReduceBlocks, kReduceThreads},
      Reduce<Reducer>{count, reducer, executor.allocate<typename Reducer::Value>(kReduceBlocks),
                      executor.variable<uint32_t>()});
}

}  // namespace pointserve::gpu::cuda
