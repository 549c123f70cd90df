#pragma once

#include <cfloat>
#include <cmath>
#include <numbers>

#include "gpu/image/features.hpp"

// ORB's arithmetic. Each expression has the order and the precision of OpenCV's, so as to round
// alike. A patch is given by its centre and the step from one row to the next.
namespace pointserve::gpu::orb {

inline constexpr int kPatchSize = 31;
inline constexpr int kPatchRadius = kPatchSize / 2;
inline constexpr int kBlurRadius = 3;
// Keypoints are this far from every edge, which is further than anything here reads.
inline constexpr uint32_t kBorder = 31;

POINTSERVE_HD float harris_score(const uint8_t* centre, ptrdiff_t step) {
  constexpr int kRadius = 3;
  int xx = 0;
  int yy = 0;
  int xy = 0;
  POINTSERVE_UNROLL
  for (int y = -kRadius; y <= kRadius; ++y) {
    POINTSERVE_UNROLL
    for (int x = -kRadius; x <= kRadius; ++x) {
      const uint8_t* p = centre + y * step + x;
      const int falling = p[step + 1] - p[-step - 1];
      const int rising = p[-step + 1] - p[step - 1];
      const int dx = 2 * (p[1] - p[-1]) + falling + rising;
      const int dy = 2 * (p[step] - p[-step]) + falling - rising;
      xx += dx * dx;
      yy += dy * dy;
      xy += dx * dy;
    }
  }
  constexpr float kScale = 1.0F / (4 * (2 * kRadius + 1) * 255);
  const float a = xx;
  const float b = yy;
  const float c = xy;
  return (a * b - c * c - 0.04F * (a + b) * (a + b)) * (kScale * kScale * kScale * kScale);
}

// Brightness times offset, summed over a disc.
struct Moments {
  int x = 0;
  int y = 0;

  POINTSERVE_HD void add_row(const uint8_t* centre, ptrdiff_t step, int row) {
    constexpr uint64_t kHalfWidths = 0x3689abcddeeeffff;  // A digit for each row, from the right.
    const int half_width = kHalfWidths >> 4 * greater(row, -row) & 0xf;
    const uint8_t* middle = centre + row * step;
    int sum = *middle;
    for (int u = 1; u <= half_width; ++u) {
      sum += middle[u] + middle[-u];
      x += u * (middle[u] - middle[-u]);
    }
    y += row * sum;
  }

  // In degrees, by the polynomial of OpenCV's fastAtan2.
  POINTSERVE_HD float angle() const {
    constexpr auto kDegrees = static_cast<float>(180 / std::numbers::pi);
    const float across = greater(x, -x);
    const float down = greater(y, -y);
    const float t = lesser(across, down) / (greater(across, down) + float{DBL_EPSILON});
    float degrees = -0.04432655554792128F * kDegrees;
    degrees = degrees * (t * t) + 0.1555786518463281F * kDegrees;
    degrees = degrees * (t * t) - 0.3258083974640975F * kDegrees;
    degrees = (degrees * (t * t) + 0.9997878412794807F * kDegrees) * t;
    if (across < down) degrees = 90 - degrees;
    if (x < 0) degrees = 180 - degrees;
    return y < 0 ? 360 - degrees : degrees;
  }
};

// To nearest, ties to even, for small values. Unlike lrint, it vectorises on every processor.
POINTSERVE_HD int round_to_int(float value) {
  constexpr float kNoFraction = 0x1.8p23F;
  return bits_as<int>(value + kNoFraction) - bits_as<int>(kNoFraction);
}

// One axis of the Gaussian of sigma 2. Rows are blurred first, then columns, then it is rounded.
template <class T>
POINTSERVE_HD float blur(const T* centre, ptrdiff_t step) {
  return 0.21610594F * centre[0] + 0.19071282F * (centre[step] + centre[-step]) +
         0.13107488F * (centre[2 * step] + centre[-2 * step]) +
         0.07015933F * (centre[3 * step] + centre[-3 * step]);
}

struct Rotation {
  float cosine;
  float sine;

  // In double precision, where the executors' libraries differ too little to show in a float.
  POINTSERVE_HD static Rotation by(float degrees) {
    const double radians = degrees * static_cast<float>(std::numbers::pi / 180);
    return {static_cast<float>(cos(radians)), static_cast<float>(sin(radians))};
  }

  POINTSERVE_HD int offset(float x, float y, int step) const {
    return round_to_int(x * sine + y * cosine) * step + round_to_int(x * cosine - y * sine);
  }
};

POINTSERVE_HD OrbKeypoint to_keypoint(const Corner& corner, float scale, float angle) {
  return {corner.x * scale,   corner.y * scale,
          corner.score,       angle,
          kPatchSize * scale, static_cast<float>(corner.level)};
}

}  // namespace pointserve::gpu::orb
