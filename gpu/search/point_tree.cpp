#include "gpu/search/point_tree.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/runtime/carver.hpp"
#include "gpu/runtime/error.hpp"
#include "gpu/search/curve_order.hpp"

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

struct FillLeaf {
  Rows rows;
  Count count;
  PointTree tree;
  const uint32_t* order;
  uint32_t* curve_ranks;

  POINTSERVE_HD void operator()(uint32_t place) const {
    const uint32_t size = count.get();
    if (place == 0) tree.summary->size = size, tree.summary->height = height_for(size);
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

  const uint32_t* order = order_along_curve(executor, cloud, &tree.summary->bulk);
  for_each(executor, Count(leaves_for(capacity)).times(kFanOut),
           FillLeaf{cloud.rows(), cloud.size, tree, order, curve_ranks});
  for (uint32_t level = 0; level < height_for(capacity); ++level) {
    for_each(executor, Count(nodes_for(capacity, level)).times(kFanOut * BoundChild::kParts),
             BoundChild{tree.summary, level, tree.leaves,
                        level > 0 ? tree.levels[level - 1] : nullptr, tree.levels[level]});
  }
  return tree;
}

}  // namespace pointserve::gpu
