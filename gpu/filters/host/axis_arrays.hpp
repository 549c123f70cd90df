#pragma once

#include "gpu/cloud/rows.hpp"

namespace pointserve::gpu::host {

// The positions of some rows, with an array for each coordinate, over which loops vectorise.
template <class Real, uint32_t kRoom>
class AxisArrays {
 public:
  Vec3<Real> operator[](size_t i) const { return {axes_[0][i], axes_[1][i], axes_[2][i]}; }

  void set(size_t i, Vec3<Real> position) {
    axes_[0][i] = position.x;
    axes_[1][i] = position.y;
    axes_[2][i] = position.z;
  }

  void load(const Rows rows, uint32_t begin, uint32_t size) {
    uint32_t i = 0;
    for (const uint32_t end = rows_in_quads(rows, size); i < end; i += 4) {
      const std::byte* from = rows.row(begin + i) + rows.offsets.x;
      transpose([&](size_t k) { return from + k * rows.stride; },
                [&](size_t k) { return &axes_[k][i]; });
    }
    for (; i < size; ++i) set(i, rows.stored_as<Real>(begin + i));
  }

  // Into copies of the rows that were loaded.
  void store(const Rows rows, std::byte* copies, uint32_t size) const {
    size_t i = 0;
    for (const uint32_t end = rows_in_quads(rows, size); i < end; i += 4) {
      std::byte* to = copies + i * rows.stride + rows.offsets.x;
      transpose([&](size_t k) { return &axes_[k][i]; },
                [&](size_t k) { return to + k * rows.stride; });
    }
    for (; i < size; ++i) rows.store_as(copies + i * rows.stride, (*this)[i]);
  }

 private:
  using Quad = uint32_t __attribute__((vector_size(16)));

  // Three adjacent float32 travel as one word, with the four bytes after them. Those may belong to
  // the next row, so rows are stored in order and the last is left out.
  static uint32_t rows_in_quads(const Rows& rows, uint32_t size) {
    const auto [x, y, z] = rows.offsets;
    return sizeof(Real) == 4 && y == x + 4 && z == x + 8 ? (size - 1) / 4 * 4 : 0;
  }

  template <class From, class To>
  static void transpose(From from, To to) {
    Quad in[4];
    for (size_t k = 0; k < 4; ++k) memcpy(&in[k], from(k), sizeof(Quad));
    const Quad pairs[4] = {__builtin_shufflevector(in[0], in[1], 0, 4, 1, 5),
                           __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5),
                           __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7),
                           __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7)};
    const Quad out[4] = {__builtin_shufflevector(pairs[0], pairs[1], 0, 1, 4, 5),
                         __builtin_shufflevector(pairs[0], pairs[1], 2, 3, 6, 7),
                         __builtin_shufflevector(pairs[2], pairs[3], 0, 1, 4, 5),
                         __builtin_shufflevector(pairs[2], pairs[3], 2, 3, 6, 7)};
    for (size_t k = 0; k < 4; ++k) memcpy(to(k), &out[k], sizeof(Quad));
  }

  alignas(32) Real axes_[4][kRoom];
};

}  // namespace pointserve::gpu::host
