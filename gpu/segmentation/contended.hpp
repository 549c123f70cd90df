#pragma once

// Access to counters that nearly every thread shares, as those of one large cluster are.

#include "gpu/runtime/atomics.hpp"

namespace pointserve::gpu {

// A value that the word has had, perhaps not its latest. Unlike atomic_load, a GPU can answer this
// from its nearest cache, so that threads do not queue for one address.
POINTSERVE_HD uint32_t recent_value(uint32_t* source) {
#ifdef __CUDA_ARCH__
  uint32_t value = 0;
  asm volatile("ld.relaxed.cta.u32 %0, [%1];" : "=r"(value) : "l"(source));
  return value;
#else
  return atomic_load(source);
#endif
}

// An atomic addition, made once for all of a warp's threads that share the target.
POINTSERVE_HD void add_together(uint32_t* target, uint32_t value) {
#if __CUDA_ARCH__ >= 800
  const uint32_t peers = __match_any_sync(__activemask(), reinterpret_cast<std::uintptr_t>(target));
  value = __reduce_add_sync(peers, value);
  if (threadIdx.x % 32 != __ffs(peers) - 1) return;
#endif
  atomic_add(target, value);
}

}  // namespace pointserve::gpu
