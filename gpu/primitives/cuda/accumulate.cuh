#pragma once

#include "gpu/runtime/cuda/kernel.cuh"
#include "gpu/runtime/executor.hpp"

namespace pointserve::gpu::cuda {

template <class Summer>
struct Accumulate {
  // The same on every GPU and for every capacity, since they decide the order of a sum.
  static constexpr uint32_t kThreads = 512;
  static constexpr uint32_t kBlocks = 128;
  static constexpr uint32_t kWidth =
      round_up(sizeof(typename Summer::template Sums<float>) / sizeof(float), kWarp);

  Count count;
  Summer summer;
  double* partials;  // kWidth for each block.
  uint32_t* arrivals;
};

// Gives lane k the warp's total of values[k]. Partners split their values at each step, so all 32
// sums take 31 shuffles.
template <uint32_t kHalf = kWarp / 2>
__device__ __forceinline__ float total_for_lane(float* values) {
  const bool upper = (lane_id() & kHalf) != 0;
#pragma unroll
  for (uint32_t k = 0; k < kHalf; ++k) {
    const float low = values[k];
    const float high = values[k + kHalf];
    values[k] = (upper ? high : low) + __shfl_xor_sync(kAllLanes, upper ? low : high, kHalf);
  }
  if constexpr (kHalf > 1) total_for_lane<kHalf / 2>(values);
  return values[0];
}

// Each block leaves partial sums, and whichever is the last to do so adds them all in order.
template <class Summer>
__global__ void __launch_bounds__(Accumulate<Summer>::kThreads)
    accumulate_kernel(const Accumulate<Summer>* arguments) {
  using Job = Accumulate<Summer>;
  constexpr uint32_t kWidth = Job::kWidth;
  constexpr uint32_t kWarps = Job::kThreads / kWarp;
  __shared__ double by_warp[kWarps][kWidth];
  const uint32_t warp = threadIdx.x / kWarp;
  const auto add_warps_into = [&](double* totals) {
    __syncthreads();
    if (threadIdx.x < kWidth) {
      double total = 0;
      for (const auto& sums : by_warp) total += sums[threadIdx.x];
      totals[threadIdx.x] = total;
    }
    __syncthreads();
  };

  const Job job = enter(arguments);
  const uint32_t count = job.count.get();
  const uint32_t blocks = min(Job::kBlocks, max(1U, ceil_div(count, Job::kThreads)));
  if (blockIdx.x >= blocks) return;

  typename Summer::template Sums<float> own{};
  for (uint32_t i = thread_in_grid(); i < count; i += threads_in_grid()) job.summer.add(own, i);
  float values[kWidth] = {};
  memcpy(values, &own, sizeof(own));
#pragma unroll
  for (uint32_t k = 0; k < kWidth; k += kWarp) {
    by_warp[warp][k + lane_id()] = total_for_lane(values + k);
  }

  if (blocks > 1) {
    add_warps_into(job.partials + blockIdx.x * kWidth);
    bool last = false;
    if (threadIdx.x == 0) {
      __threadfence();
      // Wraps to zero, ready for the next round of a loop.
      last = atomicInc(job.arrivals, blocks - 1) == blocks - 1;
      __threadfence();
    }
    if (!__syncthreads_or(last)) return;

    for (uint32_t k = lane_id(); k < kWidth; k += kWarp) {
      double total = 0;
#pragma unroll
      for (uint32_t first = 0; first < Job::kBlocks; first += kWarps) {
        const uint32_t block = first + warp;
        total += block < blocks ? __ldcg(job.partials + block * kWidth + k) : 0;
      }
      by_warp[warp][k] = total;
    }
  }
  add_warps_into(by_warp[0]);
  using Totals = typename Summer::template Sums<double>;
  if (threadIdx.x == 0) job.summer.finish(*reinterpret_cast<const Totals*>(by_warp[0]));
}

template <class Summer>
void accumulate(Executor& executor, Count count, const Summer& summer) {
  using Job = Accumulate<Summer>;
  executor.program()->launch(
      accumulate_kernel<Summer>, {Job::kBlocks, Job::kThreads},
      Job{count, summer, executor.allocate<double>(Job::kBlocks * Job::kWidth),
          executor.variable<uint32_t>()});
}

}  // namespace pointserve::gpu::cuda
