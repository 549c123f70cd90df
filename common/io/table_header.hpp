#pragma once

#include <string_view>

#include "common/io/format.hpp"

namespace pointserve::io {

// The names of a table's columns, if `line` names exactly one x, one y and one z, as in "//X,Y,Z",
// "x (m)", "Easting" or "Points:0"; otherwise none. Those three and other well-known names come
// back in their usual spelling. A column without a name has an empty one.
Names parse_table_header(std::string_view line, char separator);

// For a line or comment that is no such header. True if it names `width` columns all the same, and
// they are more than three or not x, y and z in that order, as in "Y,X,H", "# x y intensity" and
// "range,azimuth,elevation".
bool leaves_axes_in_doubt(std::string_view line, char rows_separator, size_t width);

}  // namespace pointserve::io
