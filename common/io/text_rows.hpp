#pragma once

#include <functional>
#include <string>

#include "common/io/text.hpp"
#include "pointserve/v1/cloud.pb.h"

// A point to a line of text, in either direction and on all cores.
namespace pointserve::io {

// Reads the next point of a piece of the text into its second argument. False if there is none.
using RowParser = std::function<bool(TextReader&, char*)>;

// The points of all lines after the reader's own. Each piece gets its own copy of `parse`. Memory
// follows the lines that are there, whatever a header has promised.
std::string parse_rows(const TextReader& text, size_t point_bytes, const RowParser& parse);

// The values of a packed cloud, each with the fewest digits that read back the same.
std::string format_rows(const v1::PointCloud& packed, char separator);

}  // namespace pointserve::io
