#include "gpu/search/host/search.hpp"

#include <algorithm>

#include "gpu/runtime/host/vectorised.hpp"
#include "gpu/search/host/walk.hpp"

namespace pointserve::gpu::host {
namespace {

struct Nearest {
  Neighbor best;

  Neighbor bound() const { return best; }

  void offer(const PointTree::Leaf& leaf, const Distances& points) {
    const auto least = Neighbor::none_within(points.least());
    if (best.squared_distance() < least.squared_distance()) return;
    for (uint32_t ties = points.within(least); ties != 0; ties &= ties - 1) {
      best = lesser(best, Neighbor::at(least.squared_distance(), leaf.index[__builtin_ctz(ties)]));
    }
  }
};

// The k nearest so far, in order. Keys are held as doubles, which order alike and have vector
// minima and maxima, so that an insertion has no branch to mispredict.
class SortedList {
 public:
  explicit SortedList(uint32_t k) : k_(k), padded_(round_up(k, 4)), keys_(2 * (padded_ + 1)) {}

  void reset(Neighbor limit) { std::fill_n(now_ + 1, padded_, bits_as<double>(limit.key)); }
  Neighbor operator[](uint32_t i) const { return {bits_as<uint64_t>(now_[i + 1])}; }
  Neighbor bound() const { return (*this)[k_ - 1]; }

  void offer(const PointTree::Leaf& leaf, const Distances& points) {
    for (uint32_t mask = points.within(bound()); mask != 0; mask &= mask - 1) {
      const uint32_t k = __builtin_ctz(mask);
      insert(bits_as<double>(Neighbor::at(points[k], leaf.index[k]).key), now_, next_);
      std::swap(now_, next_);
    }
  }

 private:
  void insert(double key, const double* __restrict from, double* __restrict to) const {
    for (size_t i = 0; i < padded_; ++i) to[i + 1] = lesser(greater(from[i], key), from[i + 1]);
  }

  uint32_t k_;
  size_t padded_;
  std::vector<double> keys_;  // Two lists that take turns, each after a zero.
  double* now_ = keys_.data();
  double* next_ = now_ + padded_ + 1;
};

struct Gatherer {
  Neighbor limit;
  uint32_t enough;
  Neighbor* list;
  uint32_t found = 0;

  Neighbor bound() const { return found < enough ? limit : Neighbor{0}; }

  void offer(const PointTree::Leaf& leaf, const Distances& points) {
    for (uint32_t mask = points.within(limit); mask != 0; mask &= mask - 1) {
      const uint32_t k = __builtin_ctz(mask);
      const auto neighbor = Neighbor::at(points[k], leaf.index[k]);
      if (!neighbor.exists()) continue;
      if (list != nullptr) list[found] = neighbor;
      ++found;
    }
  }
};

float first_bound(const NearestSearch& search, uint32_t i) {
  const uint32_t window = search.window_of(i, search.tree.summary->size);
  if (window == kNoIndex) return search.max_squared_distance;
  const Vec3f query = search.queries[i];
  float furthest = 0;
  for (uint32_t j = 0; j < search.k; ++j)
    furthest = greater(furthest, search.squared_distance_to(window + j, query));
  return lesser(search.max_squared_distance, furthest);
}

}  // namespace

POINTSERVE_VECTORISED void answer(const NearestSearch& search, uint32_t begin, uint32_t end) {
  const auto limit = Neighbor::none_within(search.max_squared_distance);
  if (search.k == 1) {
    for (uint32_t i = begin; i < end; ++i) {
      Nearest nearest{limit};
      walk(search.tree, search.queries[i], nearest);
      search.indices[i] = nearest.best.index();
    }
    return;
  }
  SortedList list(search.k);
  for (uint32_t i = begin; i < end; ++i) {
    list.reset(Neighbor::none_within(first_bound(search, i)));
    walk(search.tree, search.queries[i], list);
    uint32_t* row = search.indices + size_t{i} * search.k;
    for (uint32_t j = 0; j < search.k; ++j) row[j] = list[j].index();
  }
}

POINTSERVE_VECTORISED void answer(const RadiusSearch& search, uint32_t begin, uint32_t end) {
  for (uint32_t i = begin; i < end; ++i) {
    Gatherer gatherer{Neighbor::none_within(search.max_squared_distance), search.enough,
                      search.list_of(i)};
    if (search.wants(i)) walk(search.tree, search.queries[i], gatherer);
    search.record(i, lesser(gatherer.found, search.enough));
  }
}

}  // namespace pointserve::gpu::host
