#include "gpu/sparse/sites.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/prefix_sum.hpp"
#include "gpu/runtime/atomics.hpp"

namespace pointserve::gpu {
namespace {

constexpr uint32_t kTopBits = 24;

POINTSERVE_HD bool within(int32_t at, int32_t size) {
  return static_cast<uint32_t>(at) < static_cast<uint32_t>(size);
}

struct Clear {
  SiteIndex::Word* words;

  POINTSERVE_HD void operator()(uint32_t i) const { words[i] = {}; }
};

// Sets keys' bits in one tier, once the tiers above it are ranked.
struct Marker {
  SiteIndex index;
  uint32_t depth;

  POINTSERVE_HD void mark(uint64_t key) const {
    const uint32_t at = index.descend(key, depth);
    if (at == kNoIndex) return;
    atomic_or(&index.tier(depth)[at].bits, index.bit(key, depth));
  }
};

struct MarkKey {
  Marker marker;
  const uint64_t* keys;

  POINTSERVE_HD void operator()(uint32_t i) const {
    if (keys[i] != kNoKey) marker.mark(keys[i]);
  }
};

struct MarkOutputs {
  Marker marker;
  const Site* inputs;
  Window window;
  Grid grid;

  POINTSERVE_HD void operator()(uint32_t i) const {
    const Site in = inputs[i];
    for (int32_t kz = 0; kz < window.kernel.z; ++kz) {
      const int32_t z = window.output_of(in.z, 2, kz);
      for (int32_t ky = 0; ky < window.kernel.y && within(z, grid.size.z); ++ky) {
        const int32_t y = window.output_of(in.y, 1, ky);
        for (int32_t kx = 0; kx < window.kernel.x && within(y, grid.size.y); ++kx) {
          const int32_t x = window.output_of(in.x, 0, kx);
          if (within(x, grid.size.x)) marker.mark(grid.key({in.batch, z, y, x}));
        }
      }
    }
  }
};

// Numbers a tier's bits, and records what each stands for: a run of keys or, in the last, a site.
struct RankBits {
  SiteIndex::Word* words;
  const uint64_t* runs;  // That of each word. Null in the top tier, where it is the word's number.
  uint64_t* next_runs;   // Null in the last tier.
  Grid grid;
  Site* coords;
  uint32_t capacity;
  uint32_t* count;
  uint32_t* wanted;

  POINTSERVE_HD uint32_t size(uint32_t i) const { return count_bits(words[i].bits); }

  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const {
    if (words[i].bits == 0) return;
    words[i].before = rank;
    const uint64_t first = (runs != nullptr ? runs[i] : i) << SiteIndex::kTierBits;
    Site base = next_runs != nullptr ? Site{} : grid.site(first);
    for (uint32_t bits = words[i].bits; bits != 0 && rank < capacity; bits &= bits - 1, ++rank) {
      const auto bit = static_cast<int32_t>(count_bits(~bits & (bits - 1)));
      if (next_runs != nullptr) {
        next_runs[rank] = first + bit;
        continue;
      }
      if (base.x + bit >= grid.size.x) {  // Dividing is slow, and needed only for a new row.
        base = grid.site(first + bit);
        base.x -= bit;
      }
      coords[rank] = {base.batch, base.z, base.y, base.x + bit};
    }
  }

  POINTSERVE_HD void finish(uint32_t total) const {
    *count = lesser(total, capacity);
    if (total > capacity) atomic_max(wanted, total);
  }
};

SiteIndex allocate_index(Executor& executor, uint64_t keys, uint32_t capacity) {
  const uint32_t lower_bits = greater(bit_width(keys - 1), kTopBits) - kTopBits;
  const uint32_t tiers = 1 + ceil_div(lower_bits, SiteIndex::kTierBits);
  const auto top_words = static_cast<uint32_t>(((keys - 1) >> tiers * SiteIndex::kTierBits) + 1);
  const Count words(top_words + size_t{tiers - 1} * capacity);
  const SiteIndex index{executor.allocate<SiteIndex::Word>(words.capacity()), tiers, top_words,
                        capacity};
  for_each(executor, words, Clear{index.words});
  return index;
}

// `mark_all(marker)` gives the marker every key.
template <class MarkAll>
Sites build_sites(Executor& executor, Grid grid, uint32_t batches, uint32_t capacity,
                  uint32_t* wanted, const MarkAll& mark_all) {
  const SiteIndex index = allocate_index(executor, grid.cells() * batches, capacity);
  auto* coords = executor.allocate<Site>(capacity);

  const Scratch scratch(executor);
  const uint64_t* runs = nullptr;
  Count ranked(index.top_words);
  for (uint32_t depth = 0; depth < index.tiers; ++depth) {
    auto* next_runs = depth + 1 < index.tiers ? executor.allocate<uint64_t>(capacity) : nullptr;
    auto* count = executor.variable<uint32_t>();
    mark_all(Marker{index, depth});
    prefix_sum(executor, ranked,
               RankBits{index.tier(depth), runs, next_runs, grid, coords, capacity, count, wanted});
    runs = next_runs;
    ranked = {count, capacity};
  }
  return {grid, batches, index, coords, ranked};
}

// Fills one row of taps of one site, and returns how many of them have an input.
struct FindRow {
  SiteIndex index;
  Grid grid;
  const Site* outputs;
  Count count;
  Window window;
  uint32_t* map;

  POINTSERVE_HD uint32_t operator()(uint32_t item) const {
    const uint32_t sites = count.get();
    const auto row = static_cast<int32_t>(item / sites);
    const Site out = outputs[item % sites];
    const Site in{out.batch, window.input_of(out.z, 2, row / window.kernel.y),
                  window.input_of(out.y, 1, row % window.kernel.y), 0};
    const bool inside = grid.contains(in);
    const uint64_t first = inside ? grid.key(in) : 0;

    uint32_t* entry = map + size_t{count.capacity()} * row * window.kernel.x + item % sites;
    uint32_t pairs = 0;
    for (int32_t kx = 0; kx < window.kernel.x; ++kx, entry += count.capacity()) {
      const int32_t x = window.input_of(out.x, 0, kx);
      const uint32_t found = inside && within(x, grid.size.x) ? index.find(first + x) : kNoIndex;
      pairs += found != kNoIndex ? 1 : 0;
      *entry = found;
    }
    return pairs;
  }
};

}  // namespace

Sites sites_of_keys(Executor& executor, Grid grid, uint32_t batches, const uint64_t* keys,
                    Count count) {
  return build_sites(executor, grid, batches, count.capacity(), nullptr, [&](const Marker& marker) {
    for_each(executor, count, MarkKey{marker, keys});
  });
}

Sites reached_sites(Executor& executor, std::span<const Feed> feeds, Grid grid, size_t capacity,
                    uint32_t* wanted) {
  return build_sites(executor, grid, feeds[0].input.batches, Count(capacity).capacity(), wanted,
                     [&](const Marker& marker) {
                       for (const auto& [input, window] : feeds) {
                         for_each(executor, input.count,
                                  MarkOutputs{marker, input.coords, window, grid});
                       }
                     });
}

NeighborMap neighbor_map(Executor& executor, const Sites& input, const Sites& output,
                         const Window& window) {
  auto* map = executor.allocate<uint32_t>(output.count.times(window.taps()).capacity());
  auto* pairs = executor.variable<uint32_t>();
  tally(executor, output.count.times(window.kernel.y * window.kernel.z),
        FindRow{input.index, input.grid, output.coords, output.count, window, map}, pairs);
  return {map, window.taps(), output.count.capacity(), pairs};
}

}  // namespace pointserve::gpu
