#pragma once

#include "gpu/image/nearest_descriptors.hpp"
#include "gpu/runtime/cuda/kernel.cuh"

// A block takes as many queries as it has warps. Its warps share out the train descriptors, which
// stay in registers while the queries pass by; lane q keeps what its warp has found for query q.

namespace pointserve::gpu::cuda {

inline constexpr uint32_t kMatchThreads = 512;
inline constexpr uint32_t kMatchQueries = kMatchThreads / kWarp;
inline constexpr uint32_t kTrainsPerLane = 4;

__device__ __forceinline__ NearestTwo merge_in_warp(NearestTwo own) {
  const uint32_t first = warp_min(own.first);
  return {first, warp_min(own.first == first ? own.second : own.first)};
}

// For a whole warp: the block's queries with this lane's train descriptors, a warp's width apart.
__device__ __forceinline__ void compare(const NearestDescriptors& job, const Descriptor* queries,
                                        uint32_t first_query, uint32_t first_train,
                                        uint32_t train_count, NearestTwo& nearest) {
  Descriptor trains[kTrainsPerLane];
  uint32_t indices[kTrainsPerLane];  // All ones past the end, which makes any candidate none.
  uint32_t of_train[kTrainsPerLane];
#pragma unroll
  for (uint32_t i = 0; i < kTrainsPerLane; ++i) {
    const uint32_t t = first_train + i * kWarp;
    trains[i] = job.train.items[min(t, train_count - 1)];
    indices[i] = t < train_count ? t : Candidate::kNone;
    of_train[i] = Candidate::kNone;
  }
#pragma unroll 2
  for (uint32_t q = 0; q < kMatchQueries; ++q) {
    NearestTwo own;
#pragma unroll
    for (uint32_t i = 0; i < kTrainsPerLane; ++i) {
      const uint32_t distance = hamming_distance(queries[q], trains[i]);
      own.offer(Candidate::of(distance, indices[i]));
      of_train[i] = min(of_train[i], Candidate::of(distance, first_query + q));
    }
    const NearestTwo merged = merge_in_warp(own);
    if (lane_id() != q) continue;
    nearest.offer(merged.first);
    nearest.offer(merged.second);
  }
  if (job.of_train == nullptr) return;
#pragma unroll
  for (uint32_t i = 0; i < kTrainsPerLane; ++i) {
    if (indices[i] < train_count) atomicMin(job.of_train + indices[i], of_train[i]);
  }
}

__global__ void __launch_bounds__(kMatchThreads, 1)
    nearest_descriptors_kernel(const NearestDescriptors* arguments) {
  __shared__ Descriptor queries[kMatchQueries];
  __shared__ uint2 of_warps[kMatchQueries][kMatchQueries];
  const NearestDescriptors job = enter(arguments);
  const uint32_t query_count = job.query.count.get();
  const uint32_t train_count = job.train.count.get();
  const uint32_t warp = threadIdx.x / kWarp;

  for (uint32_t first = blockIdx.x * kMatchQueries; first < query_count;
       first += gridDim.x * kMatchQueries) {
    // Places past the end repeat the last query, and lose every tie to it.
    if (threadIdx.x < kMatchQueries) {
      queries[threadIdx.x] = job.query.items[min(first + threadIdx.x, query_count - 1)];
    }
    __syncthreads();

    NearestTwo nearest;
    for (uint32_t t = warp * kWarp * kTrainsPerLane; t < train_count;
         t += kMatchThreads * kTrainsPerLane) {
      compare(job, queries, first, t + lane_id(), train_count, nearest);
    }
    if (lane_id() < kMatchQueries) of_warps[lane_id()][warp] = {nearest.first, nearest.second};
    __syncthreads();
    NearestTwo part;
    if (lane_id() < kMatchQueries)
      part = {of_warps[warp][lane_id()].x, of_warps[warp][lane_id()].y};
    const NearestTwo whole = merge_in_warp(part);
    if (lane_id() == 0 && first + warp < query_count) job.of_query[first + warp] = whole;
  }
}

inline void find_nearest(Program& program, const NearestDescriptors& job) {
  const uint32_t blocks =
      program.blocks_for(ceil_div(job.query.count.capacity(), kMatchQueries), 1);
  program.launch(nearest_descriptors_kernel, {blocks, kMatchThreads}, job);
}

}  // namespace pointserve::gpu::cuda
