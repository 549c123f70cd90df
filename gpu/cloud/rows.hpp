#pragma once

#include "gpu/cloud/scalar.hpp"
#include "gpu/math/vector.hpp"

namespace pointserve::gpu {

// A cloud as kernels see it.
struct Rows {
  const std::byte* data;
  uint32_t stride;
  Vec3<uint32_t> offsets;  // Of x, y and z.
  bool float64;
  Vec3d anchor;

  POINTSERVE_HD const std::byte* row(uint32_t i) const { return data + size_t{i} * stride; }

  // x, y and z as they are stored.
  POINTSERVE_HD Vec3d stored(uint32_t i) const {
    return float64 ? stored_float64(row(i)) : stored_float32(row(i)).as<double>();
  }

  // What geometry works with: a float32 offset from the anchor.
  POINTSERVE_HD Vec3f local(uint32_t i) const {
    return float64 ? (stored_float64(row(i)) - anchor).as<float>() : stored_float32(row(i));
  }

  // Copies a row to place `rank` of an array of such rows.
  POINTSERVE_HD std::byte* copy_row(uint32_t i, std::byte* rows, uint32_t rank) const {
    return copy_to(i, rows + size_t{rank} * stride, stride);
  }

  // Copies a row to the start of one in an array with that stride.
  POINTSERVE_HD std::byte* copy_to(uint32_t i, std::byte* to,
                                   [[maybe_unused]] uint32_t to_stride) const {
#ifdef __CUDA_ARCH__
    const uint32_t both = stride | to_stride;
    if (both % 16 == 0) return copy_words<uint4>(row(i), to);
    if (both % 4 == 0) return copy_words<uint32_t>(row(i), to);
    return both % 2 == 0 ? copy_words<uint16_t>(row(i), to) : copy_words<uint8_t>(row(i), to);
#else
    // The usual sizes, as constants, are moves rather than calls.
    if (stride == 16) return static_cast<std::byte*>(memcpy(to, row(i), 16));
    if (stride == 12) return static_cast<std::byte*>(memcpy(to, row(i), 12));
    return static_cast<std::byte*>(memcpy(to, row(i), stride));
#endif
  }

  // Writes x, y and z into a row of this layout.
  POINTSERVE_HD void store(std::byte* to, Vec3d point) const {
    const ScalarType type = float64 ? ScalarType::kFloat64 : ScalarType::kFloat32;
    Column{offsets.x, type}.set(to, point.x);
    Column{offsets.y, type}.set(to, point.y);
    Column{offsets.z, type}.set(to, point.z);
  }

 private:
  POINTSERVE_HD Vec3f stored_float32(const std::byte* at) const {
    return {load_float(at + offsets.x), load_float(at + offsets.y), load_float(at + offsets.z)};
  }

  POINTSERVE_HD Vec3d stored_float64(const std::byte* at) const {
    return {bits_as<double>(load_bits(at + offsets.x, 8)),
            bits_as<double>(load_bits(at + offsets.y, 8)),
            bits_as<double>(load_bits(at + offsets.z, 8))};
  }

  template <class Word>
  POINTSERVE_HD std::byte* copy_words(const std::byte* __restrict__ from,
                                      std::byte* __restrict__ to) const {
    for (uint32_t i = 0; i < stride / sizeof(Word); ++i) {
      reinterpret_cast<Word*>(to)[i] = reinterpret_cast<const Word*>(from)[i];
    }
    return to;
  }
};

}  // namespace pointserve::gpu
