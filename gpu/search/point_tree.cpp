#include "gpu/search/point_tree.hpp"

#include "gpu/primitives/for_each.hpp"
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

  Rows rows;
  Count count;
  PointTree::Summary* summary;
  uint32_t* key_bits;
  Point* samples;
};

struct TakeSample : Summarise {
  POINTSERVE_HD void operator()(uint32_t s) const {
    const uint32_t size = count.get();
    // Golden-ratio steps never fall in step with a sensor's rings.
    const uint32_t i = (uint64_t{s * 0x9e3779b9U} * size) >> 32;
    samples[s] = {size > 0 ? rows.local(i) : Vec3f{}};
    if (s > 0) return;
    summary->size = size;
    summary->height = height_for(size);
    *key_bits = 3 * curve_bits(size);
  }
};

struct RankSample : Summarise {
  POINTSERVE_HD void operator()(uint32_t s) const {
    const Point own = samples[s];
    Vec3<uint32_t> rank;
    POINTSERVE_UNROLL
    for (uint32_t other = 0; other < kSamples; ++other) {
      const Point p = samples[other];
      const auto before = [&](float a, float b) {
        return a < b || (a == b && other < s) ? 1U : 0U;
      };
      rank = rank + Vec3<uint32_t>{before(p.x, own.x), before(p.y, own.y), before(p.z, own.z)};
    }
    place(rank.x, own.x, summary->bulk.min.x, summary->bulk.max.x);
    place(rank.y, own.y, summary->bulk.min.y, summary->bulk.max.y);
    place(rank.z, own.z, summary->bulk.min.z, summary->bulk.max.z);
  }

  POINTSERVE_HD static void place(uint32_t rank, float value, float& min, float& max) {
    if (rank == kTrimmed) min = value;
    if (rank == kSamples - 1 - kTrimmed) max = value;
  }
};

struct WriteCurveKey {
  Rows rows;
  PointTree tree;
  SortKeys keys;

  POINTSERVE_HD void operator()(uint32_t i) const {
    const PointTree::Summary summary = *tree.summary;
    const uint32_t bits = curve_bits(summary.size);
    const auto cells = static_cast<float>(1U << bits);
    const Vec3f extent = summary.bulk.max - summary.bulk.min;
    const float side = 4 * greater(greater(extent.x, extent.y), extent.z);
    const Vec3f point = rows.local(i);
    const Vec3f at = (point - summary.centre()) * (cells / side);
    // Points beyond the cube go to its faces. Written so that NaN, from a side of 0, does too.
    const auto cell = [cells](float offset) {
      return static_cast<uint32_t>(lesser(cells - 1, greater(0.0F, offset + cells / 2)));
    };
    tree.points[i] = {point};
    keys.set(i, hilbert_index({cell(at.x), cell(at.y), cell(at.z)}, bits));
  }
};

struct FillLeaf {
  PointTree tree;
  const uint32_t* order;

  POINTSERVE_HD void operator()(uint32_t place) const {
    const uint32_t size = tree.summary->size;
    if (place / kFanOut >= leaves_for(size)) return;
    const uint32_t index = place < size ? order[place] : kNoIndex;
    const Vec3f point = place < size ? tree.points[index] : Vec3f{kInfinity, kInfinity, kInfinity};
    PointTree::Leaf& leaf = tree.leaves[place / kFanOut];
    const uint32_t k = place % kFanOut;
    leaf.x[k] = point.x;
    leaf.y[k] = point.y;
    leaf.z[k] = point.z;
    leaf.index[k] = index;
  }
};

// Fills one child's place in a node.
struct BoundChild {
  const PointTree::Summary* summary;
  uint32_t level;
  const PointTree::Leaf* leaves;
  const PointTree::Node* below;
  PointTree::Node* nodes;

  POINTSERVE_HD void operator()(uint32_t child) const {
    const uint32_t size = summary->size;
    if (child / kFanOut >= nodes_for(size, level)) return;
    Box<float> box;
    uint32_t first = kNoIndex;
    if (level == 0 && child < leaves_for(size)) {
      const PointTree::Leaf& leaf = leaves[child];
      POINTSERVE_UNROLL
      for (uint32_t k = 0; k < kFanOut; ++k) {
        const Vec3f point{leaf.x[k], leaf.y[k], leaf.z[k]};
        box.merge({point, leaf.index[k] != kNoIndex ? point : -point});
        first = lesser(first, leaf.index[k]);
      }
    } else if (level > 0 && child < nodes_for(size, level - 1)) {
      const PointTree::Node& node = below[child];
      POINTSERVE_UNROLL
      for (uint32_t k = 0; k < kFanOut; ++k) {
        box.merge(node.box(k));
        first = lesser(first, node.first_index[k]);
      }
    }
    nodes[child / kFanOut].set(child % kFanOut, box, first);
  }
};

}  // namespace

size_t point_tree_bytes(uint32_t capacity) {
  Carver measure;
  lay_out(measure, capacity);
  return measure.used();
}

PointTree build_point_tree(Executor& executor, const Cloud& cloud, std::byte* storage) {
  const uint32_t capacity = cloud.size.capacity();
  if (capacity > PointTree::kMaxPoints) {
    throw LimitExceeded("neighbour search takes at most 2^30 points");
  }
  Carver carver(storage);
  const PointTree tree = lay_out(carver, capacity);
  const Scratch scratch(executor);

  const Summarise summarise{cloud.rows(), cloud.size, tree.summary, executor.variable<uint32_t>(),
                            executor.allocate<Point>(Summarise::kSamples)};
  for_each(executor, Count(Summarise::kSamples), TakeSample{summarise});
  for_each(executor, Count(Summarise::kSamples), RankSample{summarise});

  const auto keys =
      SortKeys::allocate(executor, cloud.size, summarise.key_bits, 3 * curve_bits(capacity));
  for_each(executor, cloud.size, WriteCurveKey{cloud.rows(), tree, keys});
  const uint32_t* order = sorted_order(executor, cloud.size, keys);

  for_each(executor, Count(leaves_for(capacity)).times(kFanOut), FillLeaf{tree, order});
  for (uint32_t level = 0; level < height_for(capacity); ++level) {
    for_each(executor, Count(nodes_for(capacity, level)).times(kFanOut),
             BoundChild{tree.summary, level, tree.leaves,
                        level > 0 ? tree.levels[level - 1] : nullptr, tree.levels[level]});
  }
  return tree;
}

}  // namespace pointserve::gpu
