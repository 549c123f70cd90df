#pragma once

#include "gpu/search/cuda/walk.cuh"
#include "gpu/search/nearest.hpp"

namespace pointserve::gpu::cuda {

// The single nearest point, which every lane knows.
class WarpNearest {
 public:
  __device__ WarpNearest(uint32_t /*k*/, uint64_t /*floor*/, Neighbor limit) : best_(limit) {}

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

// The k nearest so far, for k up to 32, whose keys are at least `floor`: lane i holds the i-th.
class WarpList {
 public:
  __device__ WarpList(uint32_t k, uint64_t floor, Neighbor limit)
      : k_(k), floor_(floor), own_(limit.key), bound_(limit) {}

  __device__ Neighbor bound() const { return bound_; }
  __device__ Neighbor own() const { return {own_}; }

  __device__ void offer(Neighbor candidate) {
    constexpr int kWorthSorting = 9;
    if (candidate.key < floor_) candidate.key = ~uint64_t{0};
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
  uint64_t floor_;
  uint64_t own_;
  Neighbor bound_;
};

// Counts the points within reach until there are enough, and lists them if there is a list.
class WarpGatherer {
 public:
  __device__ WarpGatherer(Neighbor limit, uint32_t enough, Neighbor* list)
      : limit_(limit), enough_(enough), list_(list) {}

  __device__ Neighbor bound() const { return found_ < enough_ ? limit_ : Neighbor{0}; }
  __device__ uint32_t found() const { return min(found_, enough_); }

  __device__ void offer(Neighbor candidate) {
    const uint32_t within = __ballot_sync(kAllLanes, candidate < limit_);
    if (list_ != nullptr && candidate < limit_) {
      list_[found_ + __popc(within & ((1U << lane_id()) - 1))] = candidate;
    }
    found_ += __popc(within);
  }

 private:
  Neighbor limit_;
  uint32_t enough_;
  Neighbor* list_;
  uint32_t found_ = 0;
};

inline constexpr uint32_t kSearchThreads = 256;
inline constexpr uint32_t kSearchBlocks = 5;  // On each multiprocessor.
#if __CUDA_ARCH__ == 750
inline constexpr uint32_t kResidentSearchBlocks = 4;  // Turing holds only 1,024 threads.
#else
inline constexpr uint32_t kResidentSearchBlocks = kSearchBlocks;
#endif

__device__ __forceinline__ float first_bound(const NearestSearch& search, uint32_t window,
                                             Vec3f query) {
  if (window == kNoIndex) return search.max_squared_distance;
  float furthest = 0;
  for (uint32_t j = lane_id(); j < search.k; j += kWarp) {
    furthest = greater(furthest, search.squared_distance_to(window + j, query));
  }
  return lesser(search.max_squared_distance,
                bits_as<float>(~warp_min(~bits_as<uint32_t>(furthest))));
}

// More than 32 neighbours take more walks, each for the next 32.
template <class Collector>
__global__ void __launch_bounds__(kSearchThreads, kResidentSearchBlocks)
    nearest_kernel(const NearestSearch* arguments) {
  const NearestSearch search = enter(arguments);
  const uint32_t size = search.tree.summary->size;
  const uint32_t count = search.queries.size();
  const uint32_t height = search.tree.summary->height;
  for (uint32_t i = thread_in_grid() / kWarp; i < count; i += threads_in_grid() / kWarp) {
    const Vec3f query = search.queries[i];
    const auto limit = Neighbor::none_within(first_bound(search, search.window_of(i, size), query));
    uint64_t floor = 0;
    for (uint32_t done = 0; done < search.k; done += kWarp) {
      const uint32_t wanted = min(search.k - done, kWarp);
      Collector collector(wanted, floor, limit);
      if (done == 0 || Neighbor{floor}.exists()) walk(search.tree, height, query, collector);
      if (lane_id() < wanted) {
        search.indices[size_t{i} * search.k + done + lane_id()] = collector.own().index();
      }
      floor = collector.bound().key + (collector.bound().exists() ? 1 : 0);
    }
  }
}

static __global__ void __launch_bounds__(kSearchThreads, kResidentSearchBlocks)
    radius_kernel(const RadiusSearch* arguments) {
  const RadiusSearch search = enter(arguments);
  const uint32_t count = search.queries.size();
  const uint32_t height = search.tree.summary->height;
  for (uint32_t i = thread_in_grid() / kWarp; i < count; i += threads_in_grid() / kWarp) {
    const bool wanted = __all_sync(kAllLanes, search.wants(i));
    WarpGatherer gatherer(Neighbor::none_within(search.max_squared_distance), search.enough,
                          search.list_of(i));
    if (wanted) walk(search.tree, height, search.queries[i], gatherer);
    if (lane_id() == 0) search.record(i, gatherer.found());
  }
}

inline LaunchShape search_shape(const Program& program, const Queries& queries) {
  const size_t blocks = ceil_div(queries.count.capacity(), kSearchThreads / kWarp);
  return {program.short_blocks_for(blocks, kSearchBlocks), kSearchThreads};
}

inline void find_nearest(Program& program, const NearestSearch& search) {
  program.launch(search.k == 1 ? nearest_kernel<WarpNearest> : nearest_kernel<WarpList>,
                 search_shape(program, search.queries), search);
}

inline void find_within(Program& program, const RadiusSearch& search) {
  program.launch(radius_kernel, search_shape(program, search.queries), search);
}

}  // namespace pointserve::gpu::cuda
