#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/cloud/scalar.hpp"

namespace pointserve::gpu {

struct Field {
  std::string name;
  ScalarType type;
  uint32_t offset;
  uint32_t count = 1;

  // Without regard to case.
  bool is_named(std::string_view other) const;
  Column column(uint32_t element = 0) const { return {offset + element * size_of(type), type}; }
  uint64_t end() const { return offset + uint64_t{count} * size_of(type); }
};

// How a point is laid out in its row of bytes. Always valid, and cheap to copy.
class Layout {
 public:
  static constexpr uint32_t kMaxStride = 16384;
  static constexpr uint32_t kMaxFields = 512;
  static constexpr uint32_t kMaxNameLength = 128;

  // Throws InvalidArgument unless every field lies within the stride, and x, y and z are there.
  Layout(std::vector<Field> fields, uint32_t stride);

  // Packed float32 x, y and z.
  static Layout xyz();

  std::span<const Field> fields() const { return *fields_; }
  uint32_t stride() const { return stride_; }
  const Field& axis(uint32_t axis) const { return (*fields_)[axes_[axis]]; }
  bool has_float64_axes() const { return axis(0).type == ScalarType::kFloat64; }

  // Names match without regard to case.
  const Field* find(std::string_view name) const;
  // Throws InvalidArgument, which lists the fields present, if there is no such field,
  const Field& require_any(std::string_view name) const;
  // or here also if it has several values.
  const Field& require(std::string_view name) const;
  // 0, 1 or 2 for this layout's x, y or z.
  std::optional<uint32_t> axis_of(const Field& field) const;

  std::string names() const;

  // With these four-byte fields too, in the place of any of their names or else at the end.
  Layout with(std::initializer_list<const char*> names, ScalarType type) const;

 private:
  std::shared_ptr<const std::vector<Field>> fields_;
  uint32_t stride_;
  uint32_t axes_[3] = {};
};

}  // namespace pointserve::gpu
