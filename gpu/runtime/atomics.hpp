#pragma once

// Only integers have atomics here: their results do not depend on the order of arrival.

#include <atomic>
#include <type_traits>

#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

// For a value that other threads may be changing.
POINTSERVE_HD uint32_t atomic_load(uint32_t* source) {
#ifdef __CUDA_ARCH__
  return *static_cast<volatile uint32_t*>(source);
#else
  return std::atomic_ref(*source).load(std::memory_order_relaxed);
#endif
}

POINTSERVE_HD uint32_t atomic_add(uint32_t* target, uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(target, value);
#else
  return std::atomic_ref(*target).fetch_add(value, std::memory_order_relaxed);
#endif
}

POINTSERVE_HD void atomic_add(uint64_t* target, uint64_t value) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(target), value);
#else
  std::atomic_ref(*target).fetch_add(value, std::memory_order_relaxed);
#endif
}

POINTSERVE_HD void atomic_or(uint32_t* target, uint32_t bits) {
#ifdef __CUDA_ARCH__
  atomicOr(target, bits);
#else
  // Looking first spares a CPU most of the locked writes.
  if ((atomic_load(target) & bits) != bits) {
    std::atomic_ref(*target).fetch_or(bits, std::memory_order_relaxed);
  }
#endif
}

POINTSERVE_HD uint32_t atomic_min(uint32_t* target, uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicMin(target, value);
#else
  const std::atomic_ref shared(*target);
  uint32_t seen = shared.load(std::memory_order_relaxed);
  while (value < seen && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
  return seen;
#endif
}

POINTSERVE_HD void atomic_max(uint32_t* target, uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicMax(target, value);
#else
  const std::atomic_ref shared(*target);
  uint32_t seen = shared.load(std::memory_order_relaxed);
  while (value > seen && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
#endif
}

// Stores `value` if the target holds `expected`. Returns what it held.
template <class Word>
POINTSERVE_HD Word atomic_compare_exchange(Word* target, Word expected, Word value) {
#ifdef __CUDA_ARCH__
  using Native = std::conditional_t<sizeof(Word) == 4, unsigned, unsigned long long>;
  return atomicCAS(reinterpret_cast<Native*>(target), Native{expected}, Native{value});
#else
  std::atomic_ref(*target).compare_exchange_strong(expected, value, std::memory_order_relaxed);
  return expected;
#endif
}

}  // namespace pointserve::gpu
