#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/io/format.hpp"

// Rearranging a cloud's fields: a list of columns says what to make of them, and pack() makes it.
namespace pointserve::io {

struct Column {
  std::string name;
  // Where its values are in the source's point. With no type, they are zeros.
  uint32_t offset = 0;
  v1::ScalarType source_type = v1::SCALAR_TYPE_UNSPECIFIED;
  uint32_t count = 1;
  // The source's type, or else float32 or float64.
  v1::ScalarType type = source_type;
  // For a float: value * scale + shift is stored.
  double scale = 1;
  double shift = 0;
  // For a uint8: unless 0, only these bits are taken, and moved to the low end.
  uint8_t mask = 0;

  bool is(std::string_view other) const;  // ignores case
  bool is_axis() const { return is("x") || is("y") || is("z"); }
};

using Columns = std::vector<Column>;

// The named fields, or all. If the cloud has an origin, x, y and z become float64 and include it.
Columns columns_of(const v1::PointCloud& cloud, const Names& names = {});

// A cloud of the same width and height, with no gaps between its fields or rows.
v1::PointCloud pack(const v1::PointCloud& cloud, const Columns& columns);

// A field `f` of several values becomes the columns `f_0`, `f_1` and so on.
Columns one_value_each(const Columns& columns);

// Files also hold integer coordinates and float16, which the API does not take. Makes x, y and z
// all float32 or all float64, and float16 float32.
void widen_to_api_types(v1::PointCloud& cloud);

// x, y and z, then the others in their order.
Columns axes_first(Columns columns);

// Throws if a side is longer than a cloud's can be. If the height is 0, so is the width.
void set_size(v1::PointCloud& cloud, uint64_t width, uint64_t height = 1);

// Reverses the bytes of each value of one field, in a cloud with no gaps between its rows.
void swap_bytes(v1::PointCloud& cloud, const v1::PointField& field);

// The names of the columns of a file that gives none: x, y, z, then `intensity` if there are four
// or five, then `column_5` and so on.
Names usual_names(size_t columns);

// Among the names that a user gives to columns, this one leaves its column out.
inline constexpr std::string_view kSkipped = "_";

// Removes the fields of that name, whose bytes become gaps.
void drop_skipped_fields(v1::PointCloud& cloud);

}  // namespace pointserve::io
