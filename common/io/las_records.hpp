#pragma once

#include <string_view>

#include "common/io/columns.hpp"

namespace pointserve::io {

// What a LAS point record holds. x, y and z come first, and are yet to be scaled. `descriptors` is
// the body of the file's record that describes extra bytes, if it has one.
Columns las_columns(uint8_t format, size_t record_bytes, std::string_view descriptors);

}  // namespace pointserve::io
