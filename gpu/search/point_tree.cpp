#include "gpu/search/point_tree.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/primitives/sort.hpp"
#include "gpu/runtime/carver.hpp"
#include "gpu/runtime/error.hpp"
#include "gpu/search/hilbert.hpp"

namespace pointserve::gpu {
namespace {

constexpr uint32_t kFanOut = PointTree::kFanOut;

// Even an empty tree has one leaf and one node.
POINTSERVE_HD uint32_t leaves_for(uint32_t points) {
  return greater(1U, ceil_div(points, kFanOut));
}

POINTSERVE_HD uint32_t nodes_for(uint32_t points, uint32_t level) {
  return ceil_div(leaves_for(points), kFanOut << (5 * level));
}

POINTSERVE_HD uint32_t height_for(uint32_t points) {
  uint32_t height = 1;
  while (nodes_for(points, height - 1) > 1) ++height;
  return height;
}

// Scans are surfaces, so four times the points need one more bit an axis.
POINTSERVE_HD uint32_t curve_bits(uint32_t points) {
  return (bit_width(points) + 1) / 2 + 3;
}

PointTree lay_out(Carver& carver, uint32_t capacity) {
  PointTree tree{carver.take<PointTree::Summary>(1), carver.take<Point>(capacity),
                 carver.take<uint32_t>(capacity),
                 carver.take<PointTree::Leaf>(leaves_for(capacity))};
  for (uint32_t level = 0; level < PointTree::kMaxHeight; ++level) {
    tree.levels[level] = carver.take<PointTree::Node>(nodes_for(capacity, level));
  }
  tree.capacity = capacity;
  return tree;
}

// The curve is laid over the bulk of the points: over their whole extent, one stray would leave the
// rest in a single cell. The bulk is a sample's box without its extremes.
struct Summarise {
  static constexpr uint32_t kSamples = 64;
  static constexpr uint32_t kTrimmed = 1;

  struct alignas(16) Values {
    float at[kSamples];
  };

  Rows rows;
  Count count;
  PointTree::Summary* summary;
  uint32_t* key_bits;
  Values* axes;
};

struct TakeSample : Summarise {
  POINTSERVE_HD void operator()(uint32_t s) const {
    const uint32_t size = count.get();
    const Vec3f point = size > 0 ? finite_sample(s, size) : Vec3f{};
    for (uint32_t axis = 0; axis < 3; ++axis) axes[axis].at[s] = point[axis];
    if (s > 0) return;
    summary->size = size;
    summary->height = height_for(size);
    *key_bits = 3 * curve_bits(size);
  }

  POINTSERVE_HD Vec3f finite_sample(uint32_t s, uint32_t size) const {
    for (; s < 64 * kSamples; s += kSamples) {
      const Vec3f point = rows.local(spread_index(s, size));
      if (is_finite(point)) return point;
    }
    return {};
  }
};

struct RankSample : Summarise {
  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t axis = item / kSamples;
    const uint32_t s = item % kSamples;
    const Values values = axes[axis];
    const float own = axes[axis].at[s];
    uint32_t rank = 0;
    POINTSERVE_UNROLL
    for (uint32_t other = 0; other < kSamples; ++other) {
      rank += (other < s ? values.at[other] <= own : values.at[other] < own) ? 1 : 0;
    }
    if (rank == kTrimmed) summary->bulk.min.set(axis, own);
    if (rank == kSamples - 1 - kTrimmed) summary->bulk.max.set(axis, own);
  }
};

struct WriteCurveKey {
  Rows rows;
  const PointTree::Summary* shared_summary;
  SortKeys keys;

  POINTSERVE_HD void operator()(uint32_t i) const {
    const PointTree::Summary summary = *shared_summary;
    const uint32_t bits = curve_bits(summary.size);
    const auto cells = static_cast<float>(1U << bits);
    const Vec3f extent = summary.bulk.max - summary.bulk.min;
    const float side = 4 * greater(greater(extent.x, extent.y), extent.z);
    const Vec3f at = (rows.local(i) - summary.centre()) * (cells / side);
    // Points beyond the cube go to its faces. Written so that NaN, from a side of 0, does too.
    const auto cell = [cells](float offset) {
      return static_cast<uint32_t>(lesser(cells - 1, greater(0.0F, offset + cells / 2)));
    };
    keys.set(i, hilbert_index({cell(at.x), cell(at.y), cell(at.z)}, bits));
  }
};

// Points that survive from an earlier tree are still in order along its curve.
struct ClearPlace {
  uint32_t* places;

  POINTSERVE_HD void operator()(uint32_t place) const { places[place] = kNoIndex; }
};

struct TakeOldPlace {
  const uint32_t* old_ranks;
  uint32_t* places;

  POINTSERVE_HD void operator()(uint32_t i) const { places[old_ranks[i]] = i; }
};

struct CloseGaps {
  const uint32_t* places;
  uint32_t* order;

  POINTSERVE_HD bool keep(uint32_t place) const { return places[place] != kNoIndex; }
  POINTSERVE_HD void emit(uint32_t place, uint32_t rank) const { order[rank] = places[place]; }
};

const uint32_t* inherited_order(Executor& executor, const Cloud& cloud) {
  const Count all(cloud.size.capacity());
  auto* order = executor.allocate<uint32_t>(all.capacity());
  auto* places = executor.allocate<uint32_t>(all.capacity());
  for_each(executor, all, ClearPlace{places});
  for_each(executor, cloud.size, TakeOldPlace{cloud.lineage.curve_rank, places});
  select(executor, all, CloseGaps{places, order});
  return order;
}

const uint32_t* curve_order(Executor& executor, const Cloud& cloud, const Summarise& summarise) {
  const auto keys = SortKeys::allocate(executor, cloud.size, summarise.key_bits,
                                       3 * curve_bits(cloud.size.capacity()));
  for_each(executor, cloud.size, WriteCurveKey{cloud.rows(), summarise.summary, keys});
  return sorted_order(executor, cloud.size, keys);
}

struct FillLeaf {
  Rows rows;
  PointTree tree;
  const uint32_t* order;
  uint32_t* curve_ranks;

  POINTSERVE_HD void operator()(uint32_t place) const {
    const uint32_t size = tree.summary->size;
    if (place / kFanOut >= leaves_for(size)) return;
    uint32_t index = kNoIndex;
    Vec3f point{kInfinity, kInfinity, kInfinity};
    if (place < size) {
      const uint32_t i = order[place];
      const Vec3f own = rows.local(i);
      tree.points[i] = {own};
      tree.order[place] = i;
      if (curve_ranks != nullptr) curve_ranks[i] = place;
      if (is_finite(own)) index = i, point = own;
    }
    PointTree::Leaf& leaf = tree.leaves[place / kFanOut];
    for (uint32_t axis = 0; axis < 3; ++axis) leaf.axes[axis][place % kFanOut] = point[axis];
    leaf.index[place % kFanOut] = index;
  }
};

// Fills one child's place in a node: one axis of its box, or its first index.
struct BoundChild {
  static constexpr uint32_t kParts = 4;

  const PointTree::Summary* summary;
  uint32_t level;
  const PointTree::Leaf* leaves;
  const PointTree::Node* below;
  PointTree::Node* nodes;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t size = summary->size;
    const uint32_t node = item / (kFanOut * kParts);
    const uint32_t part = item / kFanOut % kParts;
    const uint32_t k = item % kFanOut;
    const uint32_t child = node * kFanOut + k;
    if (node >= nodes_for(size, level)) return;

    const bool exists = child < (level == 0 ? leaves_for(size) : nodes_for(size, level - 1));
    if (part == 3) {
      nodes[node].first_index[k] =
          !exists ? kNoIndex : least(level == 0 ? leaves[child].index : below[child].first_index);
      return;
    }
    nodes[node].min[part][k] =
        !exists ? kInfinity : least(level == 0 ? leaves[child].axes[part] : below[child].min[part]);
    nodes[node].max[part][k] =
        !exists ? -kInfinity
                : greatest(level == 0 ? leaves[child].axes[part] : below[child].max[part]);
  }

  template <class T>
  POINTSERVE_HD static T least(const PointTree::Lanes<T>& lanes) {
    T result = lanes[0];
    POINTSERVE_UNROLL
    for (const T value : lanes.at) result = lesser(result, value);
    return result;
  }

  // Of those in use.
  POINTSERVE_HD static float greatest(const PointTree::Lanes<float>& lanes) {
    float result = -kInfinity;
    POINTSERVE_UNROLL
    for (const float value : lanes.at) result = greater(result, value < kInfinity ? value : result);
    return result;
  }
};

}  // namespace

size_t point_tree_bytes(uint32_t capacity) {
  Carver measure;
  lay_out(measure, capacity);
  return measure.used();
}

PointTree build_point_tree(Executor& executor, const Cloud& cloud, std::byte* storage,
                           uint32_t* curve_ranks) {
  const uint32_t capacity = cloud.size.capacity();
  if (capacity > PointTree::kMaxPoints) {
    throw LimitExceeded("neighbour search takes at most 2^30 points");
  }
  Carver carver(storage);
  const PointTree tree = lay_out(carver, capacity);
  const Scratch scratch(executor);

  const Summarise summarise{cloud.rows(), cloud.size, tree.summary, executor.variable<uint32_t>(),
                            executor.allocate<Summarise::Values>(3)};
  for_each(executor, Count(Summarise::kSamples), TakeSample{summarise});
  for_each(executor, Count(3 * Summarise::kSamples), RankSample{summarise});
  const uint32_t* order = cloud.lineage.curve_rank != nullptr
                              ? inherited_order(executor, cloud)
                              : curve_order(executor, cloud, summarise);

  for_each(executor, Count(leaves_for(capacity)).times(kFanOut),
           FillLeaf{cloud.rows(), tree, order, curve_ranks});
  for (uint32_t level = 0; level < height_for(capacity); ++level) {
    for_each(executor, Count(nodes_for(capacity, level)).times(kFanOut * BoundChild::kParts),
             BoundChild{tree.summary, level, tree.leaves,
                        level > 0 ? tree.levels[level - 1] : nullptr, tree.levels[level]});
  }
  return tree;
}

}  // namespace pointserve::gpu
