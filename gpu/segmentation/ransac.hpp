#pragma once

#include "gpu/cloud/cloud.hpp"

namespace pointserve::gpu {

// In local coordinates. No point is near one whose normal is NaN.
struct Flat {
  Vec3f point;
  Vec3f normal{NAN, NAN, NAN};

  POINTSERVE_HD bool holds(Vec3f other, float threshold) const {
    return std::abs(dot(normal, other - point)) < threshold;
  }
};

// The nth of a seed's random numbers, by SplitMix64's output function.
POINTSERVE_HD uint32_t random_word(uint64_t seed, uint32_t nth) {
  const auto mix = [](uint64_t value) {
    value = (value + 1) * 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
  };
  return mix(mix(seed) + nth) >> 32;
}

struct alignas(16) SampleChunk {
  static constexpr uint32_t kPoints = 64;

  float x[kPoints], y[kPoints], z[kPoints];

  POINTSERVE_HD Vec3f operator[](uint32_t k) const { return {x[k], y[k], z[k]}; }
};

// Points spread through a cloud, or all of a small one and then NaN. Planes are tried on these,
// which makes many of them cheap at any size of cloud.
struct PlaneSample {
  static constexpr uint32_t kChunks = 64;

  const SampleChunk* chunks;
  Count cloud_size;

  POINTSERVE_HD bool is_empty(uint32_t chunk) const {
    return chunk * SampleChunk::kPoints >= cloud_size.get();
  }
};

PlaneSample take_plane_sample(Executor& executor, const Cloud& cloud);

// Of `draws` planes through three random points, sets `*chosen` to the one that holds most of the
// sample. It is left as it is if no three span a plane.
void ransac(Executor& executor, const Cloud& cloud, PlaneSample sample, Count draws,
            float threshold, uint64_t seed, Flat* chosen);

}  // namespace pointserve::gpu
