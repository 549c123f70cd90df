#include "gpu/cloud/depth_image.hpp"

#include <fmt/core.h>

#include "gpu/primitives/for_each.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

size_t row_bytes(const DepthShape& shape) {
  return shape.row_step != 0 ? shape.row_step : size_t{shape.camera.width} * size_of(shape.type);
}

struct Unproject {
  const std::byte* image;
  size_t row_step;
  ScalarType type;
  float scale;
  Camera camera;
  Vec3f* points;

  POINTSERVE_HD void operator()(uint32_t pixel) const {
    const Column column{pixel % camera.width * size_of(type), type};
    const auto value = static_cast<float>(column.get(image + pixel / camera.width * row_step));
    const bool read = value > 0 && value < (type == ScalarType::kUint16 ? 65535 : kInfinity);
    points[pixel] = camera.point(pixel, read ? value / scale : NAN);
  }
};

}  // namespace

void DepthShape::check(size_t bytes) const {
  if (type != ScalarType::kUint16 && type != ScalarType::kFloat32) {
    throw InvalidArgument("depth.type must be UINT16 or FLOAT32");
  }
  require_between("a depth image's width", camera.width, 1, kMaxSide);
  require_between("a depth image's height", camera.height, 1, kMaxSide);
  require_between("depth.fx", camera.fx, 1e-3, 1e9);
  require_between("depth.fy", camera.fy, 1e-3, 1e9);
  require_between("depth.cx", camera.cx, -1e9, 1e9);
  require_between("depth.cy", camera.cy, -1e9, 1e9);
  require_between("depth.scale", scale, 1e-9, 1e9);
  if (row_bytes(*this) < size_t{camera.width} * size_of(type)) {
    throw InvalidArgument(fmt::format("row_step {} is less than {} pixels of {} bytes", row_step,
                                      camera.width, size_of(type)));
  }
  if (bytes != row_bytes(*this) * camera.height) {
    throw InvalidArgument(
        fmt::format("the depth image's data is {} bytes, but should be {} rows of {} bytes", bytes,
                    camera.height, row_bytes(*this)));
  }
}

Cloud upload_depth(Executor& executor, const DepthShape& shape, std::span<const std::byte> bytes) {
  shape.check(bytes.size());
  const Count pixels(shape.camera.pixels());
  auto* points = executor.allocate<Vec3f>(pixels.capacity());
  for_each(executor, pixels,
           Unproject{executor.upload(bytes), row_bytes(shape), shape.type,
                     static_cast<float>(shape.scale), shape.camera, points});
  return {Layout::xyz(), reinterpret_cast<const std::byte*>(points), pixels};
}

}  // namespace pointserve::gpu
