#pragma once

#include "gpu/image/cuda/pixels.cuh"
#include "gpu/image/fast.hpp"

namespace pointserve::gpu::cuda {

// A block's part of an image in shared memory, with the margin that its pixels' neighbours' rings
// need. The block synchronises between load(), screen(), measure() and reading the contrasts.
struct Tile {
  static constexpr int kWidth = 64;
  static constexpr int kHeight = 16;
  static constexpr int kThreads = kWidth * kHeight / kPixelsPerWord;
  static constexpr int kMargin = fast::kRadius + 1;
  static constexpr int kStep = kWidth + 2 * kMargin;
  static constexpr int kRowWords = kStep / kPixelsPerWord;
  static constexpr int kWords = kRowWords * (kHeight + 2 * kMargin);

  uint32_t pixels[kWords];
  uint32_t contrasts[kWords];  // Of corners, and 0 elsewhere.
  uint16_t candidates[(kWidth + 2) * (kHeight + 2)];
  uint32_t candidate_count;

  __device__ static int word_at(int x, int y) {
    return (y + kMargin) * kRowWords + (x + kMargin) / kPixelsPerWord;
  }

  __device__ void load(const Image& image, int left, int top) {
#pragma unroll
    for (int round = 0; round < ceil_div(kWords, kThreads); ++round) {
      const int i = min(round * kThreads + threadIdx.x, kWords - 1);
      const uint32_t word = load_pixels(image, left - kMargin + i % kRowWords * kPixelsPerWord,
                                        top - kMargin + i / kRowWords);
      if (i != round * kThreads + threadIdx.x) break;
      pixels[i] = word;
      contrasts[i] = 0;
    }
    if (threadIdx.x == 0) candidate_count = 0;
  }

  // An arc holds one of every two opposite pixels, so a corner differs from a pixel above or below
  // it, and from one beside it. Few pixels do, and they are gathered for whole warps to measure.
  __device__ void screen(int threshold) {
    constexpr int kRows = fast::kRadius * kRowWords;
    const uint32_t thresholds = threshold * 0x01010101U;
    for (int i = kRows + threadIdx.x; i < kWords - kRows; i += kThreads) {
      const auto differ = [&](uint32_t others) {
        return __vsetgtu4(__vabsdiffu4(others, pixels[i]), thresholds);
      };
      uint32_t passed = (differ(pixels[i - kRows]) | differ(pixels[i + kRows])) &
                        (differ(__funnelshift_r(pixels[i - 1], pixels[i], 8)) |
                         differ(__funnelshift_r(pixels[i], pixels[i + 1], 24)));
      // Of the margin, only the pixel next to the tile.
      if (i % kRowWords == 0) passed &= 0xff000000;
      if (i % kRowWords == kRowWords - 1) passed &= 0xff;
      if (passed == 0) continue;
      uint16_t* next = candidates + atomicAdd(&candidate_count, __popc(passed));
#pragma unroll
      for (int byte = 0; byte < kPixelsPerWord; ++byte) {
        if ((passed >> 8 * byte & 1) != 0) *next++ = i * kPixelsPerWord + byte;
      }
    }
  }

  template <class SegmentTest>
  __device__ void measure(const Image& image, int left, int top, int threshold,
                          const SegmentTest& may_be_corner) {
    for (uint32_t i = threadIdx.x; i < candidate_count; i += kThreads) {
      const int at = candidates[i];
      if (!has_ring(left - kMargin + at % kStep, image.width) ||
          !has_ring(top - kMargin + at / kStep, image.height)) {
        continue;
      }
      const fast::Ring<int> ring(reinterpret_cast<const uint8_t*>(pixels) + at, kStep);
      if (!may_be_corner(ring, threshold)) continue;
      const int contrast = ring.contrast();
      if (contrast > threshold) reinterpret_cast<uint8_t*>(contrasts)[at] = contrast;
    }
  }

  __device__ static bool has_ring(int position, int side) {
    return position >= fast::kRadius && position < side - fast::kRadius;
  }
};

}  // namespace pointserve::gpu::cuda
