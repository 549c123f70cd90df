#pragma once

#include "gpu/primitives/dispatch.hpp"
#include "gpu/primitives/host/loops.hpp"
#include "gpu/runtime/host/parallel.hpp"

#ifdef __CUDACC__
#include "gpu/primitives/cuda/for_each.cuh"
#endif

namespace pointserve::gpu {

// Calls `body(i)` for every i below `count`, in any order. A body that takes microseconds for each
// item should say so with a member `kSlow`, and then shares the GPU better.
template <class Body>
void for_each(Executor& executor, Count count, const Body& body) {
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::for_each(*executor.program(), count, body));
  host::parallel_ranges(count.get(), 512, [&body](uint32_t begin, uint32_t end) {
    host::for_range(body, begin, end);
  });
}

}  // namespace pointserve::gpu
