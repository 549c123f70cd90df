#pragma once

#include <optional>

#include "common/io/format.hpp"
#include "common/io/table_cells.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {

// What the first lines of a table say about the rest.
struct TableLayout {
  // Its next line is the first row.
  TextReader rows;
  Dialect dialect;
  // Cells in a row; 0 if there are no rows.
  size_t width = 0;
  // From a header that names x, y and z.
  Names names;
  // The header, or what looks like one although it does not name them.
  std::string_view header_line;
  // Such a line, or a comment, by which the columns cannot be taken for x, y and z in that order.
  std::string_view doubtful_header;
  // Lines above the rows that may be points after all.
  std::vector<std::string_view> doubtful_titles;
  // From a line above the rows that holds their number.
  std::optional<size_t> count;
};

// Passes over titles, comments, a header, a row of units and a count.
TableLayout find_table_layout(TextReader text);

}  // namespace pointserve::io
