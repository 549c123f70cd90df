#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pointserve/v1/buffer.pb.h"

namespace pointserve::io {

// The element of a plain array, or one field of a structured one.
struct NpyField {
  std::string name;
  // As NumPy writes it, such as "<f4".
  std::string descr;
  // Nothing for text, dates and padding.
  std::optional<v1::ScalarType> type;
  uint32_t count = 1;
  uint32_t bytes = 0;

  bool is_big_endian() const { return descr.starts_with('>'); }
};

struct NpyHeader {
  bool structured = false;
  std::vector<NpyField> fields;
  std::vector<uint64_t> shape;
};

// Leaves `file` with the elements alone, in row-major order and checked to fill the shape.
NpyHeader take_npy_header(std::string& file);

// "<f4", with its quotes.
std::string npy_descr(v1::ScalarType type);

// All that precedes the elements. `descr` is a Python literal.
std::string serialize_npy_header(std::string_view descr, const std::vector<uint64_t>& shape);

// Throws unless the shape holds exactly `bytes`.
void require_npy_size(const std::vector<uint64_t>& shape, size_t element_bytes, size_t bytes);

}  // namespace pointserve::io
