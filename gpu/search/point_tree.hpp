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

  // Unused places hold infinities and kNoIndex, and so lose every comparison.
  struct alignas(128) Leaf {
    float x[kFanOut], y[kFanOut], z[kFanOut];
    uint32_t index[kFanOut];

    POINTSERVE_HD float squared_distance(uint32_t k, Vec3f query) const {
      return squared_norm(Vec3f{x[k], y[k], z[k]} - query);
    }
  };

  struct alignas(128) Node {
    float min_x[kFanOut], min_y[kFanOut], min_z[kFanOut];
    float max_x[kFanOut], max_y[kFanOut], max_z[kFanOut];
    // The lowest index below each child. It settles ties without visiting a heap of equal points.
    uint32_t first_index[kFanOut];

    POINTSERVE_HD Box<float> box(uint32_t k) const {
      return {{min_x[k], min_y[k], min_z[k]}, {max_x[k], max_y[k], max_z[k]}};
    }

    POINTSERVE_HD void set(uint32_t k, const Box<float>& box, uint32_t first) {
      min_x[k] = box.min.x, min_y[k] = box.min.y, min_z[k] = box.min.z;
      max_x[k] = box.max.x, max_y[k] = box.max.y, max_z[k] = box.max.z;
      first_index[k] = first;
    }

    // Rounds as Leaf's does, so it is never above the distance of a point inside.
    POINTSERVE_HD float squared_distance(uint32_t k, Vec3f query) const {
      const Box<float> child = box(k);
      return squared_norm(highest(highest(child.min - query, query - child.max), Vec3f{}));
    }
  };

  struct Summary {
    uint32_t size;
    uint32_t height;  // Levels of nodes in use; the top one has a single node.
    Box<float> bulk;  // Holds most of the points, and no stray.

    POINTSERVE_HD Vec3f centre() const { return bulk.min / 2 + bulk.max / 2; }
  };

  Summary* summary;
  Point* points;  // Local coordinates, in the cloud's order.
  Leaf* leaves;
  Node* levels[kMaxHeight];  // The children of level 0 are leaves.
  uint32_t capacity;

  Count size() const { return {&summary->size, capacity}; }
};

size_t point_tree_bytes(uint32_t capacity);

// Indexes a cloud of finite points in `storage`, which is point_tree_bytes() of device memory.
PointTree build_point_tree(Executor& executor, const Cloud& cloud, std::byte* storage);

}  // namespace pointserve::gpu
