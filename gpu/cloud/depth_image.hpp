#pragma once

#include "gpu/cloud/cloud.hpp"

namespace pointserve::gpu {

// A pinhole camera: x runs right, y down and z forward.
struct Camera {
  uint32_t width;
  uint32_t height;
  float fx, fy, cx, cy;

  POINTSERVE_HD uint32_t pixels() const { return width * height; }

  // Reciprocals can be hoisted out of a loop, as divisions cannot.
  POINTSERVE_HD Vec3f point(uint32_t pixel, float depth) const {
    const uint32_t row = pixel / width;
    return {(static_cast<float>(pixel - row * width) - cx) * (1 / fx) * depth,
            (static_cast<float>(row) - cy) * (1 / fy) * depth, depth};
  }

  // The nearest pixel, or kNoIndex for a point out of view.
  POINTSERVE_HD uint32_t pixel_of(Vec3f point) const {
    const float nearness = 1 / point.z;
    const float u = point.x * nearness * fx + cx + 0.5F;
    const float v = point.y * nearness * fy + cy + 0.5F;
    const bool in_view = point.z > 0 && u >= 0 && u < static_cast<float>(width) && v >= 0 &&
                         v < static_cast<float>(height);
    return in_view ? static_cast<uint32_t>(v) * width + static_cast<uint32_t>(u) : kNoIndex;
  }

  // The camera whose pixels are blocks of two by two.
  Camera halved() const {
    return {width / 2, height / 2, fx / 2, fy / 2, (cx - 0.5F) / 2, (cy - 0.5F) / 2};
  }
};

// What DepthCamera in cloud.proto says about an image's bytes.
struct DepthShape {
  static constexpr uint32_t kMaxSide = 16384;

  Camera camera;
  ScalarType type;
  double scale;
  uint32_t row_step = 0;  // 0 for rows without padding.

  // Throws InvalidArgument unless this describes exactly `bytes` bytes.
  void check(size_t bytes) const;
};

// Checks and uploads staged or shared bytes. The cloud has a point for every pixel, in order, which
// is NaN where there is no reading.
Cloud upload_depth(Executor& executor, const DepthShape& shape, std::span<const std::byte> bytes);

}  // namespace pointserve::gpu
