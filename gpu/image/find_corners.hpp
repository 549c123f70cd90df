#pragma once

#include "gpu/image/host/corners.hpp"
#include "gpu/primitives/dispatch.hpp"

#ifdef __CUDACC__
#include "gpu/image/cuda/corners.cuh"
#endif

namespace pointserve::gpu {

template <class T>
void write_corners(Executor& executor, std::span<const Level> levels, const CornerSearch& search,
                   T* items, uint32_t* count) {
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::write_corners(executor, levels, search, items, count));
  for (const std::vector<Corner>& band : host::find_corners(levels, search)) {
    for (const Corner& corner : band) items[(*count)++] = T(corner);
  }
}

// The FAST corners of every level, each converted to a T.
template <class T>
Points<T> find_corners(Executor& executor, std::span<const Level> levels,
                       const CornerSearch& search) {
  // Suppression leaves at most one corner in each square of four pixels.
  const uint32_t spacing = search.suppress ? 2 : 1;
  size_t capacity = 0;
  for (const Level& level : levels) {
    capacity += size_t{ceil_div(search.span(level.grey.width), spacing)} *
                ceil_div(search.span(level.grey.height), spacing);
  }
  auto* count = executor.variable<uint32_t>();
  const Points<T> corners{executor.allocate<T>(capacity), Count(count, capacity)};
  write_corners(executor, levels, search, corners.items, count);
  return corners;
}

}  // namespace pointserve::gpu
