#pragma once

// Reading and writing values of a type known only at run time, at any alignment.

#include <cmath>
#include <type_traits>

#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

// The numbers are those of the API.
enum class ScalarType : uint32_t {
  kInt8 = 1,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kFloat32,
  kFloat64,
  kInt64,
  kUint64,
  kFloat16,
};

// Zero for a number that names no type.
POINTSERVE_HD constexpr uint32_t size_of(ScalarType type) {
  using enum ScalarType;
  if (type == kInt8 || type == kUint8) return 1;
  if (type == kInt16 || type == kUint16 || type == kFloat16) return 2;
  if (type == kInt32 || type == kUint32 || type == kFloat32) return 4;
  return type == kFloat64 || type == kInt64 || type == kUint64 ? 8 : 0;
}

POINTSERVE_HD constexpr bool is_floating(ScalarType type) {
  return type == ScalarType::kFloat32 || type == ScalarType::kFloat64 ||
         type == ScalarType::kFloat16;
}

// The `size` bytes at `address`, in the low end of the result; the rest of it is unspecified.
POINTSERVE_HD uint64_t load_bits(const std::byte* address, uint32_t size) {
#ifdef __CUDA_ARCH__
  // Only aligned words that hold part of the value, and no branch, so that loads can overlap.
  const uint32_t skew = reinterpret_cast<std::uintptr_t>(address) % 4;
  const auto* words = reinterpret_cast<const uint32_t*>(address - skew);
  const uint32_t first = words[0];
  const uint32_t second = skew + size > 4 ? words[1] : 0;
  const uint32_t third = skew + size > 8 ? words[2] : 0;
  return uint64_t{__funnelshift_r(second, third, 8 * skew)} << 32 |
         __funnelshift_r(first, second, 8 * skew);
#else
  const auto load = [address](auto word) {
    memcpy(&word, address, sizeof(word));
    return uint64_t{word};
  };
  if (size == 4) return load(uint32_t{});
  if (size == 8) return load(uint64_t{});
  return size == 2 ? load(std::uint16_t{}) : load(std::uint8_t{});
#endif
}

POINTSERVE_HD void store_bits(std::byte* address, uint32_t size, uint64_t bits) {
#ifdef __CUDA_ARCH__
  if (size == 4 && reinterpret_cast<std::uintptr_t>(address) % 4 == 0) {
    *reinterpret_cast<uint32_t*>(address) = static_cast<uint32_t>(bits);
    return;
  }
#else
  if (size == 4) return static_cast<void>(memcpy(address, &bits, 4));
  if (size == 8) return static_cast<void>(memcpy(address, &bits, 8));
#endif
  for (uint32_t i = 0; i < size; ++i) address[i] = static_cast<std::byte>(bits >> (8 * i));
}

template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

template <class Real>
POINTSERVE_HD Real load_real(const std::byte* address) {
  return bits_as<Real>(static_cast<BitsOf<Real>>(load_bits(address, sizeof(Real))));
}

template <class Real>
POINTSERVE_HD void store_real(std::byte* address, Real value) {
  store_bits(address, sizeof(Real), bits_as<BitsOf<Real>>(value));
}

POINTSERVE_HD float half_to_float(std::uint16_t half) {
  const uint32_t magnitude = (half & 0x7fffU) << 13;
  // Scaling moves the exponent's bias, and normalises a subnormal half.
  const float value = magnitude >= 0x0f800000 ? bits_as<float>(magnitude | 0x7f800000)
                                              : bits_as<float>(magnitude) * 0x1p112F;
  return (half & 0x8000U) != 0 ? -value : value;
}

POINTSERVE_HD double decode(uint64_t bits, ScalarType type) {
  using enum ScalarType;
  if (type == kFloat32) return bits_as<float>(static_cast<uint32_t>(bits));
  if (type == kFloat64) return bits_as<double>(bits);
  if (type == kFloat16) return half_to_float(static_cast<std::uint16_t>(bits));
  const uint32_t spare = 64 - 8 * size_of(type);
  const bool is_signed = type == kInt8 || type == kInt16 || type == kInt32 || type == kInt64;
  return is_signed ? static_cast<double>(static_cast<int64_t>(bits << spare) >> spare)
                   : static_cast<double>(bits << spare >> spare);
}

// For float32, float64 and integers of up to 32 bits, which are rounded and must be in range.
POINTSERVE_HD uint64_t encode(double value, ScalarType type) {
  if (type == ScalarType::kFloat32) return bits_as<uint32_t>(static_cast<float>(value));
  if (type == ScalarType::kFloat64) return bits_as<uint64_t>(value);
  return static_cast<uint64_t>(static_cast<int64_t>(std::rint(value)));
}

// One value of every point.
struct Column {
  uint32_t offset;
  ScalarType type;

  POINTSERVE_HD uint64_t bits(const std::byte* row) const {
    return load_bits(row + offset, size_of(type));
  }
  POINTSERVE_HD double get(const std::byte* row) const {
    return type == ScalarType::kFloat32 ? load_real<float>(row + offset) : decode(bits(row), type);
  }
  POINTSERVE_HD void set(std::byte* row, double value) const {
    store_bits(row + offset, size_of(type), encode(value, type));
  }
};

}  // namespace pointserve::gpu
