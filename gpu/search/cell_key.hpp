#pragma once

// Sort keys for the cells of an unbounded grid. Each axis takes only the bits that the cloud's
// extent needs, so a scan's key is one word and a stray point costs passes, never correctness.

#include "gpu/cloud/rows.hpp"

namespace pointserve::gpu {

// The floor of a value, and beyond the range in which its type holds every integer, the number of
// that value among the type's whole ones.
template <class Real>
POINTSERVE_HD int64_t ordinal_floor(Real value) {
  using Bits = BitsOf<Real>;
  constexpr Real kLastExact = Bits{1} << std::numeric_limits<Real>::digits;
  const Real magnitude = std::abs(value);
  if (magnitude <= kLastExact) {
    // Quicker than std::floor, for which baseline x86-64 has no instruction.
    const auto truncated = static_cast<std::make_signed_t<Bits>>(value);
    return truncated - (value < static_cast<Real>(truncated) ? 1 : 0);
  }
  const auto beyond = static_cast<int64_t>(bits_as<Bits>(magnitude) - bits_as<Bits>(kLastExact));
  return (value < 0 ? -1 : 1) * (static_cast<int64_t>(kLastExact) + beyond);
}

// Which cell a stored point is in.
struct CellRule {
  bool in_float64;  // Otherwise it is PCL's float32 arithmetic, to the bit.
  double leaf;
  float inverse_leaf;
  Vec3d origin;

  uint32_t max_key_bits() const { return in_float64 ? 192 : 96; }

  template <class Real>
  POINTSERVE_HD Vec3<int64_t> cell(Vec3<Real> point) const {
    return {along(point.x, origin.x), along(point.y, origin.y), along(point.z, origin.z)};
  }

 private:
  template <class Real>
  POINTSERVE_HD int64_t along(Real value, double offset) const {
    return in_float64 ? ordinal_floor((value + offset) / leaf)
                      : ordinal_floor(static_cast<float>(value) * inverse_leaf);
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

  // The whole key, if it has at most 32 bits.
  POINTSERVE_HD uint32_t only_word(Vec3<uint64_t> offset) const {
    return static_cast<uint32_t>(offset.x | offset.y << y_shift | offset.z << z_shift);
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
