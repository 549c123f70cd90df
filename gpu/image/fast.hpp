#pragma once

#include <type_traits>

#include "gpu/runtime/portable.hpp"

// FAST-9/16. `V` is an int, for one pixel, or a vector of bytes, for neighbours in a row.
//
// A pixel's contrast is the most by which nine consecutive pixels of its ring are all brighter or
// all darker than it. It is a corner if that is above the threshold, and its score is one less.
namespace pointserve::gpu::fast {

inline constexpr int kRadius = 3;
inline constexpr int kRingSize = 16;

template <class V>
POINTSERVE_HD V load(const uint8_t* pixels) {
  if constexpr (std::is_integral_v<V>) {
    return *pixels;
  } else {
    V values;
    memcpy(&values, pixels, sizeof(V));
    return values;
  }
}

// How far `bright` is above the centre or `dark` below it, whichever is more; at least 0.
template <class V>
POINTSERVE_HD V excess(V centre, V bright, V dark) {
  return greater<V>(greater(bright, centre) - centre, centre - lesser(dark, centre));
}

template <class V>
struct Ring {
  V centre;
  V around[kRingSize];

  POINTSERVE_HD Ring(const uint8_t* pixel, ptrdiff_t step) : centre(load<V>(pixel)) {
    constexpr int kSine[kRingSize] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
    POINTSERVE_UNROLL
    for (int i = 0; i < kRingSize; ++i) {
      around[i] = load<V>(pixel + kSine[(i + 4) % kRingSize] * step + kSine[i]);
    }
  }

  POINTSERVE_HD V contrast() const {
    return excess(centre, brightest_arc(V{}), ~brightest_arc(~V{}));
  }

 private:
  // The greatest of the arcs' least pixels, after flipping these bits of each. Two arcs share each
  // run of eight that starts at an odd pixel.
  POINTSERVE_HD V brightest_arc(V flip) const {
    constexpr int kRuns = kRingSize / 2;
    V twos[kRuns];
    V fours[kRuns];
    POINTSERVE_UNROLL
    for (int i = 0; i < kRuns; ++i) twos[i] = lesser(at(2 * i + 1, flip), at(2 * i + 2, flip));
    POINTSERVE_UNROLL
    for (int i = 0; i < kRuns; ++i) fours[i] = lesser(twos[i], twos[(i + 1) % kRuns]);
    V best = {};
    POINTSERVE_UNROLL
    for (int i = 0; i < kRuns; ++i) {
      const V eight = lesser(fours[i], fours[(i + 2) % kRuns]);
      const V nine = lesser(eight, greater(at(2 * i, flip), at(2 * i + 9, flip)));
      best = i == 0 ? nine : greater(best, nine);
    }
    return best;
  }

  POINTSERVE_HD V at(int i, V flip) const { return around[i % kRingSize] ^ flip; }
};

// In a map that holds the contrast of corners and 0 elsewhere: whether a corner's score is above
// its eight neighbours', where those that are no corners score 0.
POINTSERVE_HD bool is_peak(const uint8_t* contrast, ptrdiff_t step) {
  int rival = greater<int>(1, greater(contrast[-1], contrast[1]));
  POINTSERVE_UNROLL
  for (int x = -1; x <= 1; ++x) {
    rival = greater<int>(rival, greater(contrast[x - step], contrast[x + step]));
  }
  return *contrast > rival;
}

}  // namespace pointserve::gpu::fast
