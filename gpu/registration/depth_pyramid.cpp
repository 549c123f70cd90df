#include "gpu/registration/depth_pyramid.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/runtime/carver.hpp"

namespace pointserve::gpu {
namespace {

// Neighbouring depths that differ by more than this share lie on different surfaces.
constexpr float kEdge = 0.04F;

// Depths are NaN where there is no reading, and so fail every comparison.
struct BilateralFilter {
  static constexpr int kRadius = 2;

  const Vec3f* points;
  Camera camera;
  float* smooth;

  POINTSERVE_HD void operator()(uint32_t pixel) const {
    const auto width = static_cast<int>(camera.width);
    const auto height = static_cast<int>(camera.height);
    const int row = static_cast<int>(pixel) / width;
    const int column = static_cast<int>(pixel) % width;
    const float centre = points[pixel].z;
    const float per_edge = 1 / (kEdge * centre);
    float sum = 0;
    float weights = 0;
    POINTSERVE_UNROLL
    for (int down = -kRadius; down <= kRadius; ++down) {
      const int start = lesser(greater(row + down, 0), height - 1) * width;
      POINTSERVE_UNROLL
      for (int right = -kRadius; right <= kRadius; ++right) {
        const float rise = points[start + lesser(greater(column + right, 0), width - 1)].z - centre;
        // Parabolas stand in for the usual Gaussians, whose exponentials the CPU is slow at.
        const float likeness = 1 - (rise * per_edge) * (rise * per_edge);
        const float weight = likeness * static_cast<float>(12 - down * down - right * right);
        sum += likeness > 0 ? weight * rise : 0;
        weights += likeness > 0 ? weight : 0;
      }
    }
    smooth[pixel] = centre + sum / weights;
  }
};

// Averages each block of two by two, unless an edge crosses it.
struct Halve {
  const float* fine;
  uint32_t fine_width;
  float* coarse;

  POINTSERVE_HD void operator()(uint32_t pixel) const {
    const uint32_t width = fine_width / 2;
    const float* top = fine + 2 * (pixel / width * fine_width + pixel % width);
    const float block[4] = {top[0], top[1], top[fine_width], top[fine_width + 1]};
    float sum = 0;
    float count = 0;
    float nearest = kInfinity;
    float furthest = 0;
    for (const float depth : block) {
      if (!(depth > 0)) continue;
      sum += depth;
      count += 1;
      nearest = lesser(nearest, depth);
      furthest = greater(furthest, depth);
    }
    coarse[pixel] = furthest - nearest < 2 * kEdge * nearest ? sum / count : NAN;
  }
};

struct FitSurfel {
  const float* depths;
  DepthLevel level;

  POINTSERVE_HD void operator()(uint32_t pixel) const { level.surfels[pixel] = fit(pixel); }

  POINTSERVE_HD Surfel fit(uint32_t pixel) const {
    constexpr float kLeastFacing = 0.15F;  // A steeper surface is the gap behind an edge.
    const Camera& camera = level.camera;
    const uint32_t row = pixel / camera.width;
    const uint32_t column = pixel % camera.width;
    if (row == 0 || row + 1 == camera.height || column == 0 || column + 1 == camera.width)
      return {};
    // Beside a hole, the slope is taken to one side.
    const auto at = [&](uint32_t i) {
      const uint32_t read = depths[i] > 0 ? i : pixel;
      return camera.point(read, depths[read]);
    };
    const Vec3f across =
        cross(at(pixel + camera.width) - at(pixel - camera.width), at(pixel + 1) - at(pixel - 1));
    const Vec3f normal = across * (1 / norm(across));
    const Vec3f point = at(pixel);
    return dot(normal, -point) > kLeastFacing * norm(point) ? Surfel{normal, point.z} : Surfel{};
  }
};

// Every level at once, since the coarse ones are too small to be worth a launch each.
struct FitSurfels {
  FitSurfel levels[DepthPyramid::kLevels];

  POINTSERVE_HD void operator()(uint32_t pixel) const {
    POINTSERVE_UNROLL
    for (const FitSurfel& fit : levels) {
      if (pixel < fit.level.camera.pixels()) fit(pixel);
    }
  }
};

DepthPyramid lay_out(Carver& carver, Camera camera) {
  DepthPyramid pyramid{};
  for (DepthLevel& level : pyramid.levels) {
    level = {camera, carver.take<Surfel>(camera.pixels())};
    camera = camera.halved();
  }
  return pyramid;
}

}  // namespace

size_t pyramid_bytes(const Camera& camera) {
  Carver measure;
  lay_out(measure, camera);
  return measure.used();
}

DepthPyramid build_pyramid(Executor& executor, const Cloud& image, const Camera& camera,
                           std::byte* storage) {
  Carver carver(storage);
  const DepthPyramid pyramid = lay_out(carver, camera);
  const Scratch scratch(executor);
  FitSurfels fit{};
  for (uint32_t i = 0; i < DepthPyramid::kLevels; ++i) {
    const Count pixels(pyramid.levels[i].camera.pixels());
    auto* depths = executor.allocate<float>(pixels.capacity());
    if (i == 0) {
      for_each(executor, pixels,
               BilateralFilter{reinterpret_cast<const Vec3f*>(image.data), camera, depths});
    } else {
      const FitSurfel& finer = fit.levels[i - 1];
      for_each(executor, pixels, Halve{finer.depths, finer.level.camera.width, depths});
    }
    fit.levels[i] = {depths, pyramid.levels[i]};
  }
  for_each(executor, Count(camera.pixels()), fit);
  return pyramid;
}

}  // namespace pointserve::gpu
