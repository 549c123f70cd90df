#pragma once

#include "gpu/cloud/cloud.hpp"

namespace pointserve::gpu {

// A position padded so that the GPU moves it in one access.
struct alignas(16) Point : Vec3f {};

// A tree for exact neighbour search. Points are sorted along a Hilbert curve and cut into leaves
// of 32; each node bounds 32 children. The cuts follow the points and not space, so the tree is as
// deep for a dense heap as for a sparse scatter, and 32 children are one step for a warp.
struct PointTree {
  static constexpr uint32_t kFanOut = 32;
  static constexpr uint32_t kMaxHeight = 5;
  static constexpr uint32_t kMaxPoints = 1U << 30;

  template <class T>
  struct alignas(128) Lanes {
    T at[kFanOut];

    POINTSERVE_HD T& operator[](uint32_t k) { return at[k]; }
    POINTSERVE_HD T operator[](uint32_t k) const { return at[k]; }
  };

  // Unused places hold infinities and kNoIndex, and so lose every comparison.
  struct Leaf {
    Lanes<float> axes[3];
    Lanes<uint32_t> index;

    POINTSERVE_HD Vec3f point(uint32_t k) const { return {axes[0][k], axes[1][k], axes[2][k]}; }
    POINTSERVE_HD float squared_distance(uint32_t k, Vec3f query) const {
      return squared_norm(point(k) - query);
    }
  };

  struct Node {
    Lanes<float> min[3];
    Lanes<float> max[3];
    // The lowest index below each child. It settles ties without visiting a heap of equal points.
    Lanes<uint32_t> first_index;

    // Rounds as Leaf's does, so it is never above the distance of a point inside.
    POINTSERVE_HD float squared_distance(uint32_t k, Vec3f query) const {
      const Vec3f low{min[0][k], min[1][k], min[2][k]};
      const Vec3f high{max[0][k], max[1][k], max[2][k]};
      return squared_norm(lowest(highest(query, low), high) - query);
    }
  };

  struct Summary {
    uint32_t size;
    uint32_t height;  // Levels of nodes in use; the top one has a single node.
    Box<float> bulk;  // Holds most of the points, and no stray.

    POINTSERVE_HD Vec3f centre() const { return bulk.min / 2 + bulk.max / 2; }
  };

  Summary* summary;
  Point* points;    // Local coordinates, in the cloud's order.
  uint32_t* order;  // The points along the curve.
  Leaf* leaves;
  Node* levels[kMaxHeight];  // The children of level 0 are leaves.
  uint32_t capacity;

  Count size() const { return {&summary->size, capacity}; }
};

size_t point_tree_bytes(uint32_t capacity);

// Indexes a cloud in `storage`, which is point_tree_bytes() of device memory. Points that are not
// finite are never found. `curve_ranks`, if given, receives each point's Lineage::curve_rank.
PointTree build_point_tree(Executor& executor, const Cloud& cloud, std::byte* storage,
                           uint32_t* curve_ranks = nullptr);

// In the executor's memory.
inline PointTree build_point_tree(Executor& executor, const Cloud& cloud,
                                  uint32_t* curve_ranks = nullptr) {
  return build_point_tree(executor, cloud,
                          executor.allocate<std::byte>(point_tree_bytes(cloud.size.capacity())),
                          curve_ranks);
}

}  // namespace pointserve::gpu
