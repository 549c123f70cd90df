#pragma once

#include "gpu/image/image.hpp"
#include "gpu/primitives/for_each.hpp"

namespace pointserve::gpu {

// Each item is four pixels of one row, which are stored as one word.
template <class Painter>
struct PaintWords {
  Painter painter;
  uint32_t width;
  uint32_t words_per_row;
  uint32_t* __restrict__ words;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t y = item / words_per_row;
    const uint32_t first = item % words_per_row * 4;
    uint32_t word = 0;
    POINTSERVE_UNROLL
    for (uint32_t i = 0; i < 4; ++i) word |= painter(lesser(first + i, width - 1), y) << 8 * i;
    words[item] = word;
  }
};

// A grey image whose pixels are yet to be painted.
inline Image allocate_image(Executor& executor, uint32_t width, uint32_t height) {
  const uint32_t step = round_up(width, 4U);
  return {executor.allocate<uint8_t>(size_t{step} * height), width, height, step};
}

// The pixels of such an image, to write.
inline uint8_t* canvas(const Image& image) {
  return const_cast<uint8_t*>(image.pixels);
}

// Sets each pixel of an image from allocate_image() to `painter(x, y)`.
template <class Painter>
void paint(Executor& executor, const Image& image, const Painter& painter) {
  const uint32_t words_per_row = image.row_step / 4;
  auto* words = reinterpret_cast<uint32_t*>(canvas(image));
  for_each(executor, Count(size_t{words_per_row} * image.height),
           PaintWords<Painter>{painter, image.width, words_per_row, words});
}

}  // namespace pointserve::gpu
