#include "common/io/table_header.hpp"

#include <algorithm>
#include <array>

#include "common/io/axis_names.hpp"
#include "common/io/table_cells.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

using Words = std::vector<std::string_view>;

// Programs such as PCL match these only in lower case.
constexpr std::array<std::string_view, 14> kWellKnown{
    "intensity", "red",   "green", "blue", "alpha", "rgb", "rgba",
    "ring",      "label", "time",  "nx",   "ny",    "nz",  "curvature"};

std::string to_name(std::string_view cell) {
  std::string name(cell);
  for (size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos; ++at) name.erase(at, 1);
  if (std::ranges::count(kWellKnown, lower_case(name)) > 0) return lower_case(name);
  const Names words = words_of(name);
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {  // "Normal X", and ParaView's "Normals:0"
    const std::string letter(1, kAxes[axis]);
    if (words == Names{"normal", letter} || words == Names{"normals", std::to_string(axis)}) {
      return "normal_" + letter;
    }
  }
  // A field's name must be UTF-8, and a spreadsheet on Windows saves a code page.
  const auto is_ascii = [](char c) { return (c & 0x80) == 0; };
  if (std::ranges::all_of(name, is_ascii) || to_utf8(name, "UTF-8")) return name;
  return to_utf8(name, "WINDOWS-1252").value_or("");
}

std::string_view without_comment_mark(std::string_view line) {
  if (is_comment(line)) line.remove_prefix(std::min(line.find_first_not_of("#%/ \t"), line.size()));
  return line;
}

Cells header_cells(std::string_view line, char separator) {
  Cells cells;
  split_cells(without_comment_mark(line), separator, cells);
  if (separator != ' ') return cells;
  std::erase_if(cells, [](std::string_view cell) {  // as in "Columns: x (m) y (m) z (m)"
    return cell.starts_with('(') || cell.starts_with('[') || cell.ends_with(':');
  });
  // Blanks do not part the names of "x forward, y left, z up".
  const auto ends_name = [](std::string_view cell) { return cell.ends_with(','); };
  return cells.size() > 3 && std::ranges::any_of(cells, ends_name) ? Cells{} : cells;
}

// Unlike a title's row in a spreadsheet, or a point that was commented out.
bool are_words(Cells cells, char separator) {
  std::erase(cells, "");
  CellParser parser({separator});
  return cells.size() >= kAxes.size() &&
         std::ranges::none_of(cells, [&](std::string_view cell) { return parser.is_number(cell); });
}

// Rather a column's name than a word of a title.
bool is_telling(std::string_view cell) {
  static const Words kOthers{"id",        "e",   "n",   "h",        "easting",  "northing",
                             "elevation", "lat", "lon", "latitude", "longitude"};
  const Names words = words_of(cell);
  const auto is_axis = [](const std::string& word) {
    return word.size() == 1 && kAxes.find(word) != std::string_view::npos;
  };
  return std::ranges::any_of(words, is_axis) || std::ranges::count(kOthers, words.front()) > 0 ||
         std::ranges::count(kWellKnown, lower_case(cell)) > 0;
}

bool contradicts_usual_order(const Cells& cells) {
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string name = lower_case(cells[i]);
    const bool northing_first = i == 0 && (name == "n" || name == "lat" || name == "latitude");
    if (northing_first || std::ranges::count(kWellKnown, name) > 0) return true;
    for (size_t axis = 0; axis < kAxes.size(); ++axis) {
      if (axis != i && may_name_axis(name, axis)) return true;
    }
  }
  return false;
}

// As a radar, a 2D lidar or a list of poses names a column.
bool is_not_cartesian(std::string_view cell) {
  static const Words kNames{"angle",   "azimuth", "bearing", "distance", "doppler", "phi",
                            "quality", "range",   "rcs",     "rho",      "theta",   "yaw"};
  return std::ranges::count(kNames, words_of(cell).front()) > 0;
}

}  // namespace

Names parse_table_header(std::string_view line, char separator) {
  const Cells cells = header_cells(line, separator);
  if (cells.size() < kAxes.size()) return {};
  Names names(cells.size());
  std::ranges::transform(cells, names.begin(), to_name);
  return with_axes_named(std::move(names));
}

bool leaves_axes_in_doubt(std::string_view line, char rows_separator, size_t width) {
  const bool has_blank = without_comment_mark(line).find(' ') != std::string_view::npos;
  return std::ranges::any_of(kSeparators, [&](char separator) {
    const Cells cells = header_cells(line, separator);
    if (cells.size() != width || !are_words(cells, separator)) return false;
    // A title or a remark may happen to have as many words or clauses as there are columns.
    const bool may_be_prose =
        has_blank && (separator == ' ' || separator != rows_separator || is_comment(line));
    const auto is_misfit = [&](std::string_view cell) {
      return width == kAxes.size() && is_not_cartesian(cell);
    };
    const auto telling = std::ranges::count_if(
        cells, [&](auto cell) { return is_telling(cell) || is_misfit(cell); });
    if (may_be_prose && telling < (width <= 4 ? 2 : 3)) return false;
    if (contradicts_usual_order(cells) || std::ranges::any_of(cells, is_misfit)) return true;
    if (width == kAxes.size()) return false;
    const bool starts_with_x = may_name_axis(cells[0], 0);
    return !is_comment(line) || (!starts_with_x && telling > 0);
  });
}

}  // namespace pointserve::io
