#pragma once

#include "gpu/math/rigid.hpp"
#include "gpu/runtime/atomics.hpp"
#include "gpu/search/neighbor.hpp"
#include "gpu/search/point_tree.hpp"

namespace pointserve::gpu {

struct Queries {
  const Point* points;
  Count count;
  // On the device: moves each query into the tree's coordinates. Null if they are there already.
  const Rigid<float>* pose = nullptr;
  // Which of the points to ask about, and in what order. Null for all, in theirs.
  const uint32_t* order = nullptr;
  // A batch: at most `most` of those, after the first `skipped`.
  uint32_t skipped = 0;
  uint32_t most = kNoIndex;

  POINTSERVE_HD uint32_t size() const {
    return lesser(greater(count.get(), skipped) - skipped, most);
  }
  POINTSERVE_HD uint32_t point_of(uint32_t i) const {
    return order != nullptr ? order[skipped + i] : skipped + i;
  }
  POINTSERVE_HD Vec3f operator[](uint32_t i) const {
    const Point point = points[point_of(i)];
    return pose != nullptr ? *pose * point : Vec3f(point);
  }
};

struct NearestSearch {
  static constexpr uint32_t kMaxNeighbors = 1024;

  PointTree tree;
  Queries queries;
  uint32_t k;
  float max_squared_distance;
  // k for each query, the nearest first, and then kNoIndex if there are fewer.
  uint32_t* indices;

  // A tree's own point has k others beside it on the curve, and the furthest of them bounds the
  // search before it starts. This is the first of their places, or kNoIndex for any other query.
  POINTSERVE_HD uint32_t window_of(uint32_t i, uint32_t tree_size) const {
    if (queries.order != tree.order || queries.pose != nullptr || tree_size < k) return kNoIndex;
    return lesser(greater(queries.skipped + i, k / 2) - k / 2, tree_size - k);
  }

  POINTSERVE_HD float squared_distance_to(uint32_t place, Vec3f query) const {
    return tree.leaves[place / PointTree::kFanOut].squared_distance(place % PointTree::kFanOut,
                                                                    query);
  }
};

// Exact, with ties going to the lower index.
void find_nearest(Executor& executor, const NearestSearch& search);

struct RadiusSearch {
  PointTree tree;
  Queries queries;
  float max_squared_distance;
  // Counting stops here.
  uint32_t enough = kNoIndex;
  // By Queries::point_of. Null when listing.
  uint32_t* counts = nullptr;

  // To list the neighbours, in no order: where each query's start. Those that would pass `room`
  // are left out.
  const uint32_t* offsets = nullptr;
  Neighbor* list = nullptr;
  uint32_t room = 0;

  // To give up on a hopeless search: a variable that becomes non-zero once the counts are known to
  // add up to more than `room`. Later queries then count nothing.
  struct Tally {
    uint32_t large_counts;
    uint32_t exceeded;
  }* tally = nullptr;

  POINTSERVE_HD bool wants(uint32_t i) const {
    if (list != nullptr) return offsets[i] < offsets[i + 1] && offsets[i + 1] <= room;
    return tally == nullptr || atomic_load(&tally->exceeded) == 0;
  }
  POINTSERVE_HD Neighbor* list_of(uint32_t i) const {
    return list != nullptr ? list + offsets[i] : nullptr;
  }
  POINTSERVE_HD void record(uint32_t i, uint32_t found) const {
    constexpr uint32_t kLarge = 1024;  // Smaller counts cost less than the atomic would.
    if (counts != nullptr) counts[queries.point_of(i)] = found;
    if (tally != nullptr && found >= kLarge &&
        uint64_t{atomic_add(&tally->large_counts, found)} + found > room) {
      atomic_max(&tally->exceeded, 1);
    }
  }
};

void find_within(Executor& executor, const RadiusSearch& search);

// The greatest float32 squared distance that is within `radius`.
float squared_reach(double radius);

}  // namespace pointserve::gpu
