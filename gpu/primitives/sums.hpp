#pragma once

#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

// N running sums, as a value for reduce().
template <uint32_t N>
struct Sums {
  double at[N] = {};

  POINTSERVE_HD void merge(const Sums& other) {
    POINTSERVE_UNROLL
    for (uint32_t i = 0; i < N; ++i) at[i] += other.at[i];
  }
};

}  // namespace pointserve::gpu
