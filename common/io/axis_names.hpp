#pragma once

#include <string_view>

#include "common/io/format.hpp"

// The many ways in which a table's header names x, y and z.
namespace pointserve::io {

inline constexpr std::string_view kAxes = "xyz";

// "Point X (m)" gives point, x and m. There is always one, which may be empty.
Names words_of(std::string_view name);

bool may_name_axis(std::string_view name, size_t axis);

// With the name that suits each axis best changed to its letter. None if an axis has no such name,
// or two that suit it equally.
Names with_axes_named(Names names);

}  // namespace pointserve::io
