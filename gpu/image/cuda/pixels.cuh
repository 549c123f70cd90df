#pragma once

#include "gpu/image/image.hpp"

namespace pointserve::gpu::cuda {

inline constexpr int kPixelsPerWord = sizeof(uint32_t);

// The four pixels of a grey image from (x, y) on. Those outside the image have no set value.
__device__ __forceinline__ uint32_t load_pixels(const Image& image, int x, int y) {
  const int64_t step = image.row_step;
  const int64_t offset = y * step + x;
  const auto word_at = [&](int64_t byte) {
    const bool inside = static_cast<uint64_t>(byte) < (image.height - 1) * step + image.width;
    return inside ? __ldg(reinterpret_cast<const uint32_t*>(image.pixels + byte)) : 0;
  };
  const int64_t aligned = offset & -kPixelsPerWord;
  return __funnelshift_r(word_at(aligned), word_at(aligned + kPixelsPerWord), 8 * offset);
}

}  // namespace pointserve::gpu::cuda
