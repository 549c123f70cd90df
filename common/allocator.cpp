#include "common/allocator.hpp"

#include <malloc.h>

namespace pointserve {

void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // The most that glibc accepts.
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

}  // namespace pointserve
