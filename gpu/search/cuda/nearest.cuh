#pragma once

#include "gpu/search/cuda/walk.cuh"
#include "gpu/search/nearest.hpp"

namespace pointserve::gpu::cuda {

// The single nearest point, which every lane knows.
class WarpNearest {
 public:
  __device__ WarpNearest(uint32_t /*k*/, Neighbor limit) : best_(limit) {}

  __device__ Neighbor bound() const { return best_; }
  __device__ Neighbor own() const { return best_; }

  __device__ void offer(Neighbor candidate) {
    const uint32_t distance = candidate.key >> 32;
    const uint32_t least = warp_min(distance);
    const uint32_t index = warp_min(distance == least ? candidate.index() : kNoIndex);
    best_ = lesser(best_, Neighbor{uint64_t{least} << 32 | index});
  }

 private:
  Neighbor best_;
};

// The k nearest so far, in order: lane i holds the i-th.
class WarpList {
 public:
  __device__ WarpList(uint32_t k, Neighbor limit) : k_(k), own_(limit.key), bound_(limit) {}

  __device__ Neighbor bound() const { return bound_; }
  __device__ Neighbor own() const { return {own_}; }

  __device__ void offer(Neighbor candidate) {
    constexpr int kWorthSorting = 9;
    uint32_t better = __ballot_sync(kAllLanes, candidate < bound_);
    if (better == 0) return;
    if (__popc(better) >= kWorthSorting) {
      merge(candidate.key);
    } else {
      for (; better != 0; better &= better - 1) {
        insert(__shfl_sync(kAllLanes, candidate.key, __ffs(better) - 1));
      }
    }
    bound_ = {__shfl_sync(kAllLanes, own_, k_ - 1)};
  }

 private:
  __device__ void insert(uint64_t key) {
    const uint64_t before = __shfl_up_sync(kAllLanes, own_, 1);
    if (key < own_) own_ = lane_id() > 0 ? greater(before, key) : key;
  }

  // One comparison of a bitonic network.
  __device__ static uint64_t exchange(uint64_t key, uint32_t distance, bool ascending) {
    const uint64_t other = __shfl_xor_sync(kAllLanes, key, distance);
    const bool takes_less = ((lane_id() & distance) == 0) == ascending;
    return (other < key) == takes_less ? other : key;
  }

  // Against candidates sorted downwards, the lane-wise minima are the 32 least, in bitonic order.
  __device__ void merge(uint64_t key) {
#pragma unroll
    for (uint32_t run = 2; run <= kWarp; run *= 2) {
#pragma unroll
      for (uint32_t distance = run / 2; distance > 0; distance /= 2) {
        key = exchange(key, distance, (lane_id() & run) != 0);
      }
    }
    own_ = lesser(own_, key);
#pragma unroll
    for (uint32_t distance = kWarp / 2; distance > 0; distance /= 2) {
      own_ = exchange(own_, distance, true);
    }
  }

  uint32_t k_;
  uint64_t own_;
  Neighbor bound_;
};

inline constexpr uint32_t kSearchThreads = 256;

template <class Collector>
__global__ void __launch_bounds__(kSearchThreads, 5)
    nearest_kernel(const NearestSearch* arguments) {
  const NearestSearch search = enter(arguments);
  const uint32_t count = search.queries.count.get();
  const uint32_t height = search.tree.summary->height;
  for (uint32_t i = thread_in_grid() / kWarp; i < count; i += threads_in_grid() / kWarp) {
    Collector collector(search.k, Neighbor::none_within(search.max_squared_distance));
    walk(search.tree, height, search.queries[i], collector);
    if (lane_id() < search.k)
      search.indices[size_t{i} * search.k + lane_id()] = collector.own().index();
  }
}

inline void find_nearest(Program& program, const NearestSearch& search) {
  const size_t blocks = ceil_div(search.queries.count.capacity(), kSearchThreads / kWarp);
  program.launch(search.k == 1 ? nearest_kernel<WarpNearest> : nearest_kernel<WarpList>,
                 {program.blocks_for(blocks, 5), kSearchThreads}, search);
}

}  // namespace pointserve::gpu::cuda
