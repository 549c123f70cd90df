#pragma once

#include <span>

#include "gpu/runtime/executor.hpp"
#include "gpu/sparse/grid.hpp"

namespace pointserve::gpu {

// Turns a site's key into its rank among the occupied sites, with no sort, search or hashing, so in
// a time that does not depend on how they are spread.
//
// It is a tree of bitmaps. The top tier has a bit for each run of keys; each lower tier has a word
// for each bit set in the tier above, and splits that run 32 ways. The top is at most 2^24 bits, so
// memory follows the number of sites, and a usual grid needs one tier or two.
struct SiteIndex {
  static constexpr uint32_t kTierBits = 5;

  struct alignas(8) Word {
    uint32_t bits;
    uint32_t before;  // Bits set in the tier's earlier words.
  };

  Word* words;
  uint32_t tiers;
  uint32_t top_words;
  uint32_t capacity;  // In sites, and so in the words of each lower tier.

  POINTSERVE_HD Word* tier(uint32_t depth) const {
    return depth == 0 ? words : words + top_words + size_t{depth - 1} * capacity;
  }

  POINTSERVE_HD uint32_t bit(uint64_t key, uint32_t depth) const {
    return 1U << (key >> (tiers - depth - 1) * kTierBits) % 32;
  }

  // The key's word in a tier, or kNoIndex if the tiers above do not hold it.
  POINTSERVE_HD uint32_t descend(uint64_t key, uint32_t depth) const {
    auto at = static_cast<uint32_t>(key >> tiers * kTierBits);
    for (uint32_t above = 0; above < depth; ++above) {
      const Word word = tier(above)[at];
      const uint32_t own = bit(key, above);
      at = word.before + count_bits(word.bits & (own - 1));
      if ((word.bits & own) == 0 || at >= capacity) return kNoIndex;
    }
    return at;
  }

  POINTSERVE_HD uint32_t find(uint64_t key) const { return descend(key, tiers); }
};

// The occupied sites of a grid, in ascending order.
struct Sites {
  Grid grid;
  uint32_t batches;  // Above every batch index.
  SiteIndex index;
  Site* coords;
  Count count;
};

inline constexpr uint64_t kNoKey = ~uint64_t{0};

// The sites of these keys, which may repeat or be kNoKey.
Sites sites_of_keys(Executor& executor, Grid grid, uint32_t batches, const uint64_t* keys,
                    Count count);

// Sites, and the strided or transposed window through which they feed others.
struct Feed {
  Sites input;
  Window window;
};

// The sites of `grid` that any feed reaches. If they exceed `capacity`, the rest are left out and
// `*wanted` is raised to a number above it.
Sites reached_sites(Executor& executor, std::span<const Feed> feeds, Grid grid, size_t capacity,
                    uint32_t* wanted);

// For each tap and output site, the input site that feeds it, or kNoIndex.
struct NeighborMap {
  const uint32_t* inputs;
  uint32_t taps;
  uint32_t capacity;
  const uint32_t* pairs;  // A variable: how many entries are not kNoIndex.

  POINTSERVE_HD const uint32_t* of_tap(uint32_t tap) const {
    return inputs + size_t{tap} * capacity;
  }
};

NeighborMap neighbor_map(Executor& executor, const Sites& input, const Sites& output,
                         const Window& window);

}  // namespace pointserve::gpu
