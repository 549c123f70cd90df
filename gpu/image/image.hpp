#pragma once

#include "gpu/runtime/executor.hpp"

namespace pointserve::gpu {

// Numbered as the API's ImageEncoding.
enum class PixelFormat { kMono8 = 1, kRgb8, kBgr8, kMono16, kFloat32 };

// An image on the device. It starts at a multiple of kAlignment, and its rows anywhere.
struct Image {
  const uint8_t* pixels = nullptr;
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t row_step = 0;
  PixelFormat format = PixelFormat::kMono8;

  POINTSERVE_HD const uint8_t* row(uint32_t y) const { return pixels + size_t{y} * row_step; }
};

// What a caller says about the bytes of an image.
struct ImageShape {
  static constexpr uint32_t kMaxSide = 16384;

  uint32_t width = 0;
  uint32_t height = 0;
  PixelFormat format = PixelFormat::kMono8;
  uint32_t row_step = 0;  // 0 if the rows are packed.

  // Throws unless this describes that many bytes.
  void check(size_t bytes) const;
};

Image upload_image(Executor& executor, const ImageShape& shape, std::span<const std::byte> bytes);

// As OpenCV's cvtColor. Throws unless the image has 8 bits a channel.
Image to_grey(Executor& executor, const Image& image);

}  // namespace pointserve::gpu
