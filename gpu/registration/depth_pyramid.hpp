#pragma once

#include "gpu/cloud/depth_image.hpp"

namespace pointserve::gpu {

// One pixel of a vertex map and a normal map. The vertex follows from the depth.
struct alignas(16) Surfel {
  Vec3f normal;  // Faces the camera.
  float depth;   // 0 where there is no surface.
};

struct DepthLevel {
  Camera camera;
  Surfel* surfels;

  POINTSERVE_HD Vec3f point(uint32_t pixel) const {
    return camera.point(pixel, surfels[pixel].depth);
  }
};

// A depth image made ready for registration: smoothed, and at full, half and quarter size.
struct DepthPyramid {
  static constexpr uint32_t kLevels = 3;

  DepthLevel levels[kLevels];
};

size_t pyramid_bytes(const Camera& camera);

// `image` is as upload_depth() gives it, and `storage` is pyramid_bytes() of device memory.
DepthPyramid build_pyramid(Executor& executor, const Cloud& image, const Camera& camera,
                           std::byte* storage);

}  // namespace pointserve::gpu
