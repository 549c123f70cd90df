#include "common/allocator.hpp"

#include <malloc.h>

namespace pointserve {

void keep_freed_memory() {
  // A thread's heap holds 64 MiB, so outside the main thread glibc still maps what is larger.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

}  // namespace pointserve
