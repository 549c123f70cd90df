#pragma once

#include "gpu/primitives/for_each.hpp"
#include "gpu/search/nearest.hpp"

namespace pointserve::gpu {

template <class Body>
struct UseNeighborhood {
  NearestSearch search;
  Body body;

  POINTSERVE_HD void operator()(uint32_t i) const {
    if (i < search.queries.size())
      body(search.queries.point_of(i), search.indices + size_t{i} * search.k);
  }
};

// Calls `body(point, neighbors)` for each of the tree's points, with its row of find_nearest's
// indices; the point itself, or an equal one, comes first. A large k is done in batches, so that
// memory does not grow with it.
template <class Body>
void for_each_neighborhood(Executor& executor, const PointTree& tree, uint32_t k,
                           const Body& body) {
  constexpr size_t kIndicesPerPoint = 21;
  constexpr size_t kSmallestBatch = 4096;
  const size_t batch =
      lesser<size_t>(tree.capacity, greater(tree.capacity * kIndicesPerPoint / k, kSmallestBatch));
  const Scratch scratch(executor);
  // Along the curve, consecutive queries visit the same leaves.
  NearestSearch search{tree,
                       {.points = tree.points,
                        .count = tree.size(),
                        .order = tree.order,
                        .most = static_cast<uint32_t>(batch)},
                       k,
                       kInfinity,
                       executor.allocate<uint32_t>(batch * k)};
  for (Queries& queries = search.queries; queries.skipped < tree.capacity;
       queries.skipped += queries.most) {
    find_nearest(executor, search);
    for_each(executor, tree.size().limited_to(batch), UseNeighborhood<Body>{search, body});
  }
}

}  // namespace pointserve::gpu
