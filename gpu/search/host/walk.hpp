#pragma once

#include <array>

#include "gpu/search/neighbor.hpp"
#include "gpu/search/point_tree.hpp"

namespace pointserve::gpu::host {

// The squared distances of a leaf's points or a node's children. Loops over all 32 are vectorised.
struct Distances {
  // As integers, which order like the floats and whose minimum the compiler can vectorise.
  int32_t bits[PointTree::kFanOut];

  template <class Block>
  [[gnu::always_inline]] Distances(const Block& block, Vec3f query) {
    for (uint32_t k = 0; k < PointTree::kFanOut; ++k) {
      bits[k] = bits_as<int32_t>(block.squared_distance(k, query));
    }
  }

  [[gnu::always_inline]] float operator[](uint32_t k) const { return bits_as<float>(bits[k]); }

  // Bit k is set if distance k is no more than the bound's.
  [[gnu::always_inline]] uint32_t within(Neighbor bound) const {
    constexpr auto kBits = [] {
      std::array<uint32_t, PointTree::kFanOut> table{};
      for (uint32_t k = 0; k < table.size(); ++k) table[k] = 1U << k;
      return table;
    }();
    const auto limit = bits_as<int32_t>(bound.squared_distance());
    uint32_t mask = 0;
    for (uint32_t k = 0; k < PointTree::kFanOut; ++k)
      mask |= kBits[k] & (bits[k] <= limit ? ~0U : 0U);
    return mask;
  }

  [[gnu::always_inline]] int32_t least() const {
    int32_t least = bits[0];
    for (const int32_t distance : bits) least = lesser(least, distance);
    return least;
  }
};

// Offers `collector` every point that could beat its bound(), nearest subtrees first.
template <class Collector>
void walk(const PointTree& tree, uint32_t level, uint32_t index, Vec3f query,
          Collector& collector) {
  const PointTree::Node& node = tree.levels[level][index];
  Distances children(node, query);
  for (;;) {
    const auto nearest = Neighbor::none_within(bits_as<float>(children.least()));
    if (collector.bound() < Neighbor::at(nearest.squared_distance(), 0)) return;
    const uint32_t k = __builtin_ctz(children.within(nearest));
    const bool promising = Neighbor::at(children[k], node.first_index[k]) < collector.bound();
    children.bits[k] = std::numeric_limits<int32_t>::max();
    if (!promising) continue;

    const uint32_t child = index * PointTree::kFanOut + k;
    if (level > 0) {
      walk(tree, level - 1, child, query, collector);
      continue;
    }
    const PointTree::Leaf& leaf = tree.leaves[child];
    const Distances points(leaf, query);
    for (uint32_t mask = points.within(collector.bound()); mask != 0; mask &= mask - 1) {
      const uint32_t p = __builtin_ctz(mask);
      const auto candidate = Neighbor::at(points[p], leaf.index[p]);
      if (candidate < collector.bound()) collector.offer(candidate);
    }
  }
}

template <class Collector>
void walk(const PointTree& tree, Vec3f query, Collector& collector) {
  if (is_finite(query)) walk(tree, tree.summary->height - 1, 0, query, collector);
}

}  // namespace pointserve::gpu::host
