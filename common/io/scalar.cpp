#include "common/io/scalar.hpp"

#include <array>
#include <bit>

namespace pointserve::io {
namespace {

static_assert(std::endian::native == std::endian::little, "files and buffers are used as they are");

struct Scalar {
  v1::ScalarType type;
  char kind;
  size_t size;
};

constexpr std::array<Scalar, 11> kScalars{{
    {v1::SCALAR_TYPE_FLOAT32, 'F', 4},
    {v1::SCALAR_TYPE_FLOAT64, 'F', 8},
    {v1::SCALAR_TYPE_FLOAT16, 'F', 2},
    {v1::SCALAR_TYPE_INT8, 'I', 1},
    {v1::SCALAR_TYPE_INT16, 'I', 2},
    {v1::SCALAR_TYPE_INT32, 'I', 4},
    {v1::SCALAR_TYPE_INT64, 'I', 8},
    {v1::SCALAR_TYPE_UINT8, 'U', 1},
    {v1::SCALAR_TYPE_UINT16, 'U', 2},
    {v1::SCALAR_TYPE_UINT32, 'U', 4},
    {v1::SCALAR_TYPE_UINT64, 'U', 8},
}};

const Scalar& describe(v1::ScalarType type) {
  for (const Scalar& scalar : kScalars) {
    if (scalar.type == type) return scalar;
  }
  fail("{} is not a scalar type", static_cast<int>(type));
}

}  // namespace

size_t scalar_size(v1::ScalarType type) {
  return describe(type).size;
}

char scalar_kind(v1::ScalarType type) {
  return describe(type).kind;
}

std::string scalar_name(v1::ScalarType type) {
  const Scalar& scalar = describe(type);
  const char* integer = scalar.kind == 'I' ? "int" : "uint";
  return fmt::format("{}{}", scalar.kind == 'F' ? "float" : integer, scalar.size * 8);
}

std::optional<v1::ScalarType> scalar_type(char kind, size_t size) {
  for (const Scalar& scalar : kScalars) {
    if (scalar.kind == kind && scalar.size == size) return scalar.type;
  }
  return std::nullopt;
}

}  // namespace pointserve::io
