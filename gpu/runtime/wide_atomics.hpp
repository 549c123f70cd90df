#pragma once

#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

POINTSERVE_HD void atomic_add(uint64_t* target, uint64_t value) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(target), value);
#else
  std::atomic_ref(*target).fetch_add(value, std::memory_order_relaxed);
#endif
}

// Stores `value` if the target holds `expected`. Returns what it held.
POINTSERVE_HD uint64_t atomic_compare_exchange(uint64_t* target, uint64_t expected,
                                               uint64_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(reinterpret_cast<unsigned long long*>(target), expected, value);
#else
  std::atomic_ref(*target).compare_exchange_strong(expected, value, std::memory_order_relaxed);
  return expected;
#endif
}

}  // namespace pointserve::gpu
