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
    return float64 ? stored_as<double>(i) : stored_as<float>(i).as<double>();
  }

  // The same for a caller that knows their type.
  template <class Real>
  POINTSERVE_HD Vec3<Real> stored_as(uint32_t i) const {
    const std::byte* at = row(i);
    return {load_real<Real>(at + offsets.x), load_real<Real>(at + offsets.y),
            load_real<Real>(at + offsets.z)};
  }

  // What geometry works with: a float32 offset from the anchor.
  POINTSERVE_HD Vec3f local(uint32_t i) const {
    return float64 ? (stored_as<double>(i) - anchor).as<float>() : stored_as<float>(i);
  }

  // Neither a hole nor the (0, 0, 0) that drivers write where a beam had no return.
  POINTSERVE_HD bool is_return(uint32_t i) const {
    return is_finite(local(i)) && !(stored(i) == Vec3d{});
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
    // Words of a constant size, of which the last may overlap, are moves rather than a call.
    if (stride < 16) return copy_overlapping<8>(row(i), to);
    return copy_overlapping<16>(row(i), to);
#endif
  }

  // Writes x, y and z into a row of this layout.
  POINTSERVE_HD void store(std::byte* to, Vec3d point) const {
    float64 ? store_as(to, point) : store_as(to, point.as<float>());
  }

  template <class Real>
  POINTSERVE_HD void store_as(std::byte* to, Vec3<Real> point) const {
    store_real(to + offsets.x, point.x);
    store_real(to + offsets.y, point.y);
    store_real(to + offsets.z, point.z);
  }

 private:
  template <uint32_t kWord>
  POINTSERVE_HD std::byte* copy_overlapping(const std::byte* from, std::byte* to) const {
    const uint32_t last = stride - kWord;
    for (uint32_t at = 0; at < last; at += kWord) memcpy(to + at, from + at, kWord);
    memcpy(to + last, from + last, kWord);
    return to;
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
