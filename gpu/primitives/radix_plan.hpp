#pragma once

#include "gpu/primitives/sort.hpp"

namespace pointserve::gpu {

// One pass of a least-significant-digit radix sort: where its items come from and where they go.
struct RadixPass {
  const uint32_t* plane;       // Set if the pass starts a word: its keys are fetched from here.
  const uint32_t* from_keys;   // Otherwise they travel with the items.
  const uint32_t* from_items;  // Null in the first pass, when items are in their own order.
  uint32_t* to_keys;
  uint32_t* to_items;
  uint32_t shift;
  uint32_t mask;

  POINTSERVE_HD uint32_t item(uint32_t i) const {
    return from_items != nullptr ? from_items[i] : i;
  }
  POINTSERVE_HD uint32_t key(uint32_t i) const {
    return plane != nullptr ? plane[item(i)] : from_keys[i];
  }
  POINTSERVE_HD uint32_t digit(uint32_t key) const { return (key >> shift) & mask; }
};

struct RadixPlan {
  SortKeys keys;
  uint32_t* result;
  uint32_t* spare_items;
  uint32_t* even_keys;  // The last pass leaves the top words here.
  uint32_t* odd_keys;

  // Calls `run(pass)` for the fewest passes that digits of `digit_bits` allow.
#ifdef __CUDACC__
#pragma nv_exec_check_disable  // Each executor passes a `run` of its own side.
#endif
  template <class Run>
  POINTSERVE_HD void for_each_pass(uint32_t digit_bits, Run& run) const {
    const uint32_t width = keys.width();
    const uint32_t words = keys.words();
    const uint32_t top_bits = width - 32 * (words - 1);
    uint32_t remaining = (words - 1) * ceil_div(32U, digit_bits) + ceil_div(top_bits, digit_bits);

    RadixPass pass{};
    for (uint32_t w = 0; w < words; ++w) {
      const uint32_t bits = w + 1 < words ? 32 : top_bits;
      const uint32_t step = ceil_div(bits, ceil_div(bits, digit_bits));
      for (uint32_t shift = 0; shift < bits; shift += step) {
        const bool even = --remaining % 2 == 0;  // So that the last pass lands in `result`.
        pass = {shift == 0 ? &keys.word(0, w) : nullptr,
                pass.to_keys,
                pass.to_items,
                even ? even_keys : odd_keys,
                even ? result : spare_items,
                shift,
                (1U << step) - 1};
        run(pass);
      }
    }
  }
};

}  // namespace pointserve::gpu
