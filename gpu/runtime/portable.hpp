#pragma once

// What maths needs in order to compile for both executors.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#ifdef __CUDACC__
#define POINTSERVE_HD __host__ __device__ __forceinline__
#else
#define POINTSERVE_HD inline __attribute__((always_inline))
#endif

// Arrays stay in a GPU's registers only if every index is a constant.
#ifdef __CUDA_ARCH__
#define POINTSERVE_UNROLL _Pragma("unroll")
#define POINTSERVE_PRAGMA(text) _Pragma(#text)
#define POINTSERVE_UNROLL_BY(times) POINTSERVE_PRAGMA(unroll times)
#else
#define POINTSERVE_UNROLL
#define POINTSERVE_UNROLL_BY(times)
#endif

namespace pointserve::gpu {

using std::int32_t;
using std::int64_t;
using std::size_t;
using std::uint32_t;
using std::uint64_t;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr uint32_t kNoIndex = 0xffffffff;

template <class T, class U>
POINTSERVE_HD constexpr T ceil_div(T value, U divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T, class U>
POINTSERVE_HD constexpr T round_up(T value, U multiple) {
  return ceil_div(value, multiple) * multiple;
}

// By value, unlike std::min and std::max, so that device code can pass them constants.
template <class T>
POINTSERVE_HD constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
POINTSERVE_HD constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

template <class To, class From>
POINTSERVE_HD To bits_as(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(&result, &value, sizeof(To));
  return result;
}

// The number of bits that `value` needs.
POINTSERVE_HD uint32_t bit_width(uint64_t value) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(value));
#else
  return value == 0 ? 0 : 64 - __builtin_clzll(value);
#endif
}

POINTSERVE_HD uint32_t count_bits(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

// An integer that orders like the float.
POINTSERVE_HD uint32_t ordered_bits(float value) {
  const auto bits = bits_as<uint32_t>(value);
  return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
}

POINTSERVE_HD float from_ordered_bits(uint32_t bits) {
  return bits_as<float>(bits >> 31 != 0 ? bits & ~(1U << 31) : ~bits);
}

// The nth of a sequence of indices below `size` that covers them evenly. Its golden-ratio steps
// never fall in step with a sensor's rings.
POINTSERVE_HD uint32_t spread_index(uint32_t nth, uint32_t size) {
  return (uint64_t{nth * 0x9e3779b9U} * size) >> 32;
}

// The last of `count` ascending values that is at most `value`; the first must be.
POINTSERVE_HD uint32_t last_at_most(const uint32_t* values, uint32_t count, uint32_t value) {
  uint32_t last = 0;
  for (; count > 1; count -= count / 2) last += values[last + count / 2] <= value ? count / 2 : 0;
  return last;
}

}  // namespace pointserve::gpu
