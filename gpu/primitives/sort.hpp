#pragma once

#include "gpu/runtime/executor.hpp"

namespace pointserve::gpu {

// Unsigned keys of any width, as planes of 32-bit words, the least significant first. The width is
// a device value, so keys can be packed to a measured extent and a sort costs only what they need.
struct SortKeys {
  uint32_t* planes;
  size_t plane_size;
  const uint32_t* bits;

  // Room for `count` keys whose width, `*bits`, will be at most `max_bits`.
  static SortKeys allocate(Executor& executor, Count count, const uint32_t* bits,
                           uint32_t max_bits) {
    const size_t words = ceil_div(greater(max_bits, 1U), 32);
    return {executor.allocate<uint32_t>(count.capacity() * words), count.capacity(), bits};
  }

  POINTSERVE_HD uint32_t width() const { return greater(*bits, 1U); }
  POINTSERVE_HD uint32_t words() const { return ceil_div(width(), 32U); }
  POINTSERVE_HD uint32_t& word(uint32_t item, uint32_t w) const {
    return planes[w * plane_size + item];
  }

  POINTSERVE_HD void set(uint32_t item, uint64_t key) const {
    word(item, 0) = static_cast<uint32_t>(key);
    if (words() > 1) word(item, 1) = static_cast<uint32_t>(key >> 32);
  }

  POINTSERVE_HD uint64_t get(uint32_t item) const {
    return word(item, 0) | (words() > 1 ? uint64_t{word(item, 1)} << 32 : 0);
  }
};

// Items in ascending order of key; equal keys keep their order.
struct Sorted {
  SortKeys keys;
  const uint32_t* order;
  const uint32_t* top_words;  // Of the keys, in that order. Most keys have no other.

  // Whether the items at these places of the order have one key.
  POINTSERVE_HD bool same_key(uint32_t a, uint32_t b) const {
    uint32_t difference = top_words[a] ^ top_words[b];
    for (uint32_t w = 0; w + 1 < keys.words(); ++w) {
      difference |= keys.word(order[a], w) ^ keys.word(order[b], w);
    }
    return difference == 0;
  }
};

Sorted sort_by_key(Executor& executor, Count count, const SortKeys& keys);
// Its order alone, which holds less memory.
const uint32_t* sorted_order(Executor& executor, Count count, const SortKeys& keys);

}  // namespace pointserve::gpu
