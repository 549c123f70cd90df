#pragma once

#include "gpu/search/cell_groups.hpp"
#include "gpu/segmentation/atomic_box.hpp"
#include "gpu/segmentation/disjoint_sets.hpp"

namespace pointserve::gpu {

// A cloud's connected components, as sets of cells whose points are all connected.
struct Components {
  static constexpr bool kSlow = true;  // For the bodies of for_each that build on it.

  Groups cells;
  uint32_t* cell_of;  // For each point.
  AtomicBox* boxes;   // Of each cell's points, in local coordinates.
  DisjointSets sets;
};

// Connects the points of a finite cloud that are nearer to each other than `tolerance`.
Components connected_components(Executor& executor, const Cloud& cloud, double tolerance);

}  // namespace pointserve::gpu
