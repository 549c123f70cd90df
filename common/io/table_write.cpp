#include <algorithm>

#include "common/io/columns.hpp"
#include "common/io/conventions.hpp"
#include "common/io/table.hpp"
#include "common/io/text_rows.hpp"

namespace pointserve::io {
namespace {

std::string csv_cell(std::string text) {
  if (text.find_first_of("=+-@") == 0) text.insert(0, 1, '\'');  // or a spreadsheet would run it
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  if (text.find_first_of(",;|#%/\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string serialize(const v1::PointCloud& cloud, const Columns& columns, std::string header,
                      std::string (*cell)(std::string), char separator) {
  v1::PointCloud packed = pack(cloud, columns);
  store_colours_as_integers(packed);
  for (const Column& column : columns) header += cell(column.name) + separator;
  header.back() = '\n';
  return header + format_rows(packed, separator);
}

}  // namespace

std::string serialize_csv(const v1::PointCloud& cloud, const WriteOptions& options) {
  return serialize(cloud, one_value_each(columns_of(cloud, options.fields)), "", csv_cell, ',');
}

std::string serialize_xyz(const v1::PointCloud& cloud, const WriteOptions& options) {
  return serialize(cloud, axes_first(one_value_each(columns_of(cloud, options.fields))), "# ",
                   one_word, ' ');
}

}  // namespace pointserve::io
