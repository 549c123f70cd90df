#pragma once

#include "gpu/runtime/cuda/kernel.cuh"
#include "gpu/search/neighbor.hpp"
#include "gpu/search/point_tree.hpp"

// A whole warp answers one query: lane k looks at child k, or at point k of a leaf. Nothing
// diverges and every load is coalesced, however the density varies.

namespace pointserve::gpu::cuda {

// Offers `collector` every leaf that could beat its bound(), nearest subtrees first.
template <int kLevel = PointTree::kMaxHeight - 1, class Collector>
__device__ __forceinline__ void descend(const PointTree& tree, uint32_t height, Vec3f query,
                                        Collector& collector, uint32_t index = 0) {
  const uint32_t lane = lane_id();
  if constexpr (kLevel < 0) {
    const PointTree::Leaf& leaf = tree.leaves[index];
    collector.offer(Neighbor::at(leaf.squared_distance(lane, query), leaf.index[lane]));
  } else {
    constexpr Neighbor kVisited{~uint64_t{0}};
    // A level above the tree's top passes straight down. Recursing in one place keeps the code
    // small.
    const bool above = kLevel >= height;
    Neighbor child = kVisited;
    if (!above) {
      const PointTree::Node& node = tree.levels[kLevel][index];
      child = Neighbor::at(node.squared_distance(lane, query), node.first_index[lane]);
    }
    do {
      uint32_t next = 0;
      if (!above) {
        const uint32_t distance = child < collector.bound() ? child.key >> 32 : kNoIndex;
        const uint32_t nearest = warp_min(distance);
        if (nearest == kNoIndex) return;
        next = __ffs(__ballot_sync(kAllLanes, distance == nearest)) - 1;
        if (lane == next) child = kVisited;
      }
      descend<kLevel - 1>(tree, height, query, collector, index * PointTree::kFanOut + next);
    } while (!above);
  }
}

template <class Collector>
__device__ __forceinline__ void walk(const PointTree& tree, uint32_t height, Vec3f query,
                                     Collector& collector) {
  if (is_finite(query)) descend(tree, height, query, collector);
}

}  // namespace pointserve::gpu::cuda
