#include "gpu/image/image.hpp"

#include <string>

#include "gpu/image/paint.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

uint32_t pixel_bytes(PixelFormat format) {
  switch (format) {
    case PixelFormat::kMono8:
      return 1;
    case PixelFormat::kMono16:
      return 2;
    case PixelFormat::kRgb8:
    case PixelFormat::kBgr8:
      return 3;
    case PixelFormat::kFloat32:
      return 4;
  }
  throw InvalidArgument("encoding is not set, or not known to this server");
}

uint32_t step_of(const ImageShape& shape) {
  return shape.row_step != 0 ? shape.row_step : shape.width * pixel_bytes(shape.format);
}

struct Luma {
  Image colour;

  POINTSERVE_HD uint32_t operator()(uint32_t x, uint32_t y) const {
    const uint32_t red = colour.format == PixelFormat::kRgb8 ? 0 : 2;
    const uint8_t* pixel = colour.row(y) + 3 * x;
    return (9798 * pixel[red] + 19235 * pixel[1] + 3735 * pixel[2 - red] + 16384) >> 15;
  }
};

}  // namespace

void ImageShape::check(size_t bytes) const {
  require_between("width", width, 1, kMaxSide);
  require_between("height", height, 1, kMaxSide);
  const size_t row = size_t{width} * pixel_bytes(format);
  const size_t step = step_of(*this);
  if (step < row) {
    throw InvalidArgument("row_step is " + std::to_string(step) + ", but a row has " +
                          std::to_string(row) + " bytes");
  }
  if (bytes > height * step || bytes < (height - 1) * step + row) {
    throw InvalidArgument("the data is " + std::to_string(bytes) +
                          " bytes, but height * row_step is " + std::to_string(height * step));
  }
}

Image upload_image(Executor& executor, const ImageShape& shape, std::span<const std::byte> bytes) {
  shape.check(bytes.size());
  return {reinterpret_cast<const uint8_t*>(executor.upload(bytes)), shape.width, shape.height,
          step_of(shape), shape.format};
}

Image to_grey(Executor& executor, const Image& image) {
  if (image.format == PixelFormat::kMono8) return image;
  if (image.format != PixelFormat::kRgb8 && image.format != PixelFormat::kBgr8) {
    throw InvalidArgument("the image must be MONO8, RGB8 or BGR8; scale it to 8 bits");
  }
  const Image grey = allocate_image(executor, image.width, image.height);
  paint(executor, grey, Luma{image});
  return grey;
}

}  // namespace pointserve::gpu
