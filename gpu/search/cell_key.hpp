#pragma once

// Sort keys for the cells of an unbounded grid. Each axis takes only the bits that the cloud's
// extent needs, so a scan's key is one word and a stray point costs passes, never correctness.

#include "gpu/cloud/rows.hpp"

namespace pointserve::gpu {

// Numbers the whole values of a floating-point type consecutively, also beyond the range in which
// it holds every integer.
template <class Real, class Bits>
POINTSERVE_HD int64_t ordinal(Real whole) {
  constexpr Real kLastExact = Bits{1} << std::numeric_limits<Real>::digits;
  const Real magnitude = std::abs(whole);
  if (magnitude <= kLastExact) return static_cast<int64_t>(whole);
  const auto beyond = static_cast<int64_t>(bits_as<Bits>(magnitude) - bits_as<Bits>(kLastExact));
  return (whole < 0 ? -1 : 1) * (static_cast<int64_t>(kLastExact) + beyond);
}

// Which cell a stored point is in.
struct CellRule {
  bool in_float64;  // Otherwise it is PCL's float32 arithmetic, to the bit.
  double leaf;
  float inverse_leaf;
  Vec3d origin;

  uint32_t max_key_bits() const { return in_float64 ? 192 : 96; }

  POINTSERVE_HD Vec3<int64_t> cell(Vec3d point) const {
    return {along(point.x, origin.x), along(point.y, origin.y), along(point.z, origin.z)};
  }

 private:
  POINTSERVE_HD int64_t along(double value, double offset) const {
    return in_float64
               ? ordinal<double, uint64_t>(std::floor((value + offset) / leaf))
               : ordinal<float, uint32_t>(std::floor(static_cast<float>(value) * inverse_leaf));
  }
};

// Packs a cell as z, y, x from the most significant bit down.
struct KeyPacking {
  Vec3<int64_t> lowest;
  uint64_t past_z;  // A z above every cell's, for points that belong to none.
  uint32_t y_shift;
  uint32_t z_shift;
  uint32_t bits;

  POINTSERVE_HD static KeyPacking spanning(Vec3<int64_t> low, Vec3<int64_t> high, bool spare_z) {
    const Vec3<uint64_t> span = high.as<uint64_t>() - low.as<uint64_t>();
    const uint32_t y_shift = bit_width(span.x);
    const uint32_t z_shift = y_shift + bit_width(span.y);
    return {low, span.z + 1, y_shift, z_shift, z_shift + bit_width(span.z + (spare_z ? 1 : 0))};
  }

  POINTSERVE_HD Vec3<uint64_t> offset_of(Vec3<int64_t> cell) const {
    return cell.as<uint64_t>() - lowest.as<uint64_t>();
  }

  POINTSERVE_HD uint32_t word(Vec3<uint64_t> offset, uint32_t w) const {
    return part(offset.x, 0, w) | part(offset.y, y_shift, w) | part(offset.z, z_shift, w);
  }

 private:
  POINTSERVE_HD static uint32_t part(uint64_t value, uint32_t shift, uint32_t w) {
    const int up = static_cast<int>(shift) - static_cast<int>(32 * w);
    if (up >= 32 || up <= -64) return 0;
    return static_cast<uint32_t>(up >= 0 ? value << up : value >> -up);
  }
};

}  // namespace pointserve::gpu
