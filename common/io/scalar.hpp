#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include "common/io/error.hpp"
#include "pointserve/v1/buffer.pb.h"

namespace pointserve::io {

size_t scalar_size(v1::ScalarType type);
// 'F', 'I' or 'U', as in PCD and, in lower case, NumPy.
char scalar_kind(v1::ScalarType type);
// "float32", "uint8" and so on.
std::string scalar_name(v1::ScalarType type);
std::optional<v1::ScalarType> scalar_type(char kind, size_t size);

// Calls `visitor` with a zero of the C++ type that `type` stands for.
template <typename Visitor>
auto visit_scalar(v1::ScalarType type, Visitor visitor) {
  // clang-format off
  switch (type) {
    case v1::SCALAR_TYPE_INT8: return visitor(int8_t{});
    case v1::SCALAR_TYPE_UINT8: return visitor(uint8_t{});
    case v1::SCALAR_TYPE_INT16: return visitor(int16_t{});
    case v1::SCALAR_TYPE_UINT16: return visitor(uint16_t{});
    case v1::SCALAR_TYPE_INT32: return visitor(int32_t{});
    case v1::SCALAR_TYPE_UINT32: return visitor(uint32_t{});
    case v1::SCALAR_TYPE_INT64: return visitor(int64_t{});
    case v1::SCALAR_TYPE_UINT64: return visitor(uint64_t{});
    case v1::SCALAR_TYPE_FLOAT32: return visitor(float{});
    case v1::SCALAR_TYPE_FLOAT64: return visitor(double{});
    default: fail("{} values are not supported here", scalar_name(type));
  }
  // clang-format on
}

// These three take any alignment.
template <typename T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

template <typename T>
void store(T value, char* bytes) {
  std::memcpy(bytes, &value, sizeof(T));
}

inline double load_as_double(v1::ScalarType type, const char* bytes) {
  return visit_scalar(type, [&]<typename T>(T) { return static_cast<double>(load<T>(bytes)); });
}

}  // namespace pointserve::io
