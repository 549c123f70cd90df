#include "gpu/filters/outliers.hpp"

#include "gpu/primitives/reduce.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/primitives/sums.hpp"
#include "gpu/runtime/error.hpp"
#include "gpu/search/indexed_step.hpp"
#include "gpu/search/neighborhoods.hpp"

namespace pointserve::gpu {
namespace {

// A distance whose square is beyond float32 is infinite. Such a point is an outlier, and is left
// out of the statistics.
struct MeanDistance {
  const Point* points;
  uint32_t k;
  float* means;

  POINTSERVE_HD void operator()(uint32_t i, const uint32_t* neighbors) const {
    const Vec3f own = points[i];
    double sum = 0;
    uint32_t found = 0;
    POINTSERVE_UNROLL_BY(10)
    for (uint32_t j = 1; j <= k; ++j) {
      const bool exists = neighbors[j] != kNoIndex;
      const Point other = points[exists ? neighbors[j] : i];
      sum += norm(other - own);
      found += exists ? 1 : 0;
    }
    means[i] = static_cast<float>(sum / greater(found, 1U));
  }
};

struct FindThreshold {
  using Value = Sums<3>;

  const float* means;
  double stddev;
  double* threshold;

  POINTSERVE_HD void add(Value& sums, uint32_t i) const {
    const double mean = means[i];
    if (std::isfinite(mean)) sums.merge({{1, mean, mean * mean}});
  }

  POINTSERVE_HD void finish(const Value& sums) const {
    const auto [count, sum, squares] = sums.at;
    const double variance = count > 1 ? (squares - sum * sum / count) / (count - 1) : 0;
    *threshold = sum / count + stddev * std::sqrt(greater(variance, 0.0));
  }
};

struct KeepClose {
  const float* means;
  const double* threshold;
  PointCopier copy;

  POINTSERVE_HD bool keep(uint32_t i) const { return means[i] <= *threshold; }
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const { copy(i, rank); }
};

// Most points have enough neighbours in their own leaf. The others are listed for a full search.
struct CountInOwnLeaf {
  PointTree tree;
  float reach;
  uint32_t enough;
  uint32_t* counts;
  uint32_t* undecided;

  POINTSERVE_HD bool keep(uint32_t place) const {
    const PointTree::Leaf& leaf = tree.leaves[place / PointTree::kFanOut];
    const Vec3f own = leaf.point(place % PointTree::kFanOut);
    uint32_t count = 0;
    POINTSERVE_UNROLL
    for (uint32_t k = 0; k < PointTree::kFanOut; ++k)
      count += leaf.squared_distance(k, own) <= reach ? 1 : 0;
    counts[tree.order[place]] = count;
    return count < enough;
  }

  POINTSERVE_HD void emit(uint32_t place, uint32_t rank) const {
    undecided[rank] = tree.order[place];
  }
};

struct KeepCrowded {
  const uint32_t* counts;
  uint32_t enough;
  PointCopier copy;

  POINTSERVE_HD bool keep(uint32_t i) const { return counts[i] >= enough; }
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const { copy(i, rank); }
};

}  // namespace

Filtered apply(Executor& executor, const Cloud& cloud, const StatisticalOutliers& step) {
  require_between("neighbors", step.neighbors, 1, 1000);
  require_between("stddev", step.stddev, -1e30, 1e30);
  const IndexedStep indexed(executor, cloud, cloud.layout);
  const PointTree& tree = indexed.tree();

  auto* means = executor.allocate<float>(tree.capacity);
  auto* threshold = executor.variable<double>();
  for_each_neighborhood(executor, tree, step.neighbors + 1,
                        MeanDistance{tree.points, step.neighbors, means});
  reduce(executor, cloud.size, FindThreshold{means, step.stddev, threshold});
  const Count kept =
      select(executor, cloud.size, KeepClose{means, threshold, indexed.output().copier()});
  return with_sizes(cloud.size, indexed.output().cloud(kept));
}

Filtered apply(Executor& executor, const Cloud& cloud, const RadiusOutliers& step) {
  require_length("radius", step.radius);
  require_between("min_neighbors", step.min_neighbors, 0, 10000);
  const IndexedStep indexed(executor, cloud, cloud.layout);
  const PointTree& tree = indexed.tree();

  const float reach = squared_reach(step.radius);
  const uint32_t enough = step.min_neighbors + 1;  // A point finds itself.
  auto* counts = executor.allocate<uint32_t>(tree.capacity);
  auto* undecided = executor.allocate<uint32_t>(tree.capacity);
  const Count left =
      select(executor, cloud.size, CountInOwnLeaf{tree, reach, enough, counts, undecided});
  find_within(
      executor,
      {tree, {.points = tree.points, .count = left, .order = undecided}, reach, enough, counts});
  const Count kept =
      select(executor, cloud.size, KeepCrowded{counts, enough, indexed.output().copier()});
  return with_sizes(cloud.size, indexed.output().cloud(kept));
}

}  // namespace pointserve::gpu
