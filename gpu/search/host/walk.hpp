#pragma once

#include <array>

#include "gpu/search/neighbor.hpp"
#include "gpu/search/point_tree.hpp"

namespace pointserve::gpu::host {

// The squared distances of a leaf's points or a node's children. Loops over all 32 are vectorised.
class Distances {
 public:
  template <class Block>
  void measure(const Block& block, Vec3f query) {
    for (uint32_t k = 0; k < kCount; ++k)
      bits_[k] = bits_as<int32_t>(block.squared_distance(k, query));
  }

  float operator[](uint32_t k) const { return bits_as<float>(bits_[k]); }

  // Bit k is set if distance k is no more than the bound's.
  uint32_t within(Neighbor bound) const {
    const auto limit = bits_as<int32_t>(bound.squared_distance());
    uint32_t mask = 0;
#pragma GCC unroll 1  // Unrolled first, it would not be vectorised.
    for (uint32_t k = 0; k < kCount; ++k) mask |= kBit[k] & (bits_[k] <= limit ? ~0U : 0U);
    return mask;
  }

  float least() const {
    int32_t least = std::numeric_limits<int32_t>::max();
    for (const int32_t distance : bits_) least = lesser(least, distance);
    return bits_as<float>(least);
  }

  // Of the places in `among`, one whose distance is the least but for its last five bits.
  uint32_t nearly_least(uint32_t among) const {
    uint32_t least = ~0U;
#pragma GCC unroll 1
    for (uint32_t k = 0; k < kCount; ++k) {
      least = lesser(least, (bits_[k] & ~(kCount - 1)) | k | ((among & kBit[k]) != 0 ? 0U : ~0U));
    }
    return least % kCount;
  }

 private:
  static constexpr uint32_t kCount = PointTree::kFanOut;
  static constexpr auto kBit = [] {
    std::array<uint32_t, kCount> table{};
    for (uint32_t k = 0; k < kCount; ++k) table[k] = 1U << k;
    return table;
  }();

  // As integers, which order like the floats and whose minimum the compiler can vectorise.
  alignas(32) int32_t bits_[kCount];
};

// Offers `collector` every leaf that could beat its bound(), nearest subtrees first.
template <class Collector>
void walk(const PointTree& tree, Vec3f query, Collector& collector) {
  if (!is_finite(query)) return;
  struct Visit {
    Distances children;
    uint32_t node;
    uint32_t left;  // The children still to consider.
  } path[PointTree::kMaxHeight];
  const auto enter = [&](uint32_t level, uint32_t node) {
    path[level].children.measure(tree.levels[level][node], query);
    path[level].node = node;
    path[level].left = ~0U;
  };

  const uint32_t height = tree.summary->height;
  enter(height - 1, 0);
  for (uint32_t level = height - 1; level < height;) {
    auto& [children, node, left] = path[level];
    left &= children.within(collector.bound());
    if (left == 0) {
      ++level;
      continue;
    }
    const uint32_t k = children.nearly_least(left);
    left &= ~(1U << k);
    if (!(Neighbor::at(children[k], tree.levels[level][node].first_index[k]) < collector.bound()))
      continue;
    const uint32_t child = node * PointTree::kFanOut + k;
    if (level > 0) {
      enter(--level, child);
    } else {
      Distances points;
      points.measure(tree.leaves[child], query);
      collector.offer(tree.leaves[child], points);
    }
  }
}

}  // namespace pointserve::gpu::host
