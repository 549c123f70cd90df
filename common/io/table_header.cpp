#include "common/io/table_header.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "common/io/table_cells.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::string_view kAxes = "xyz";

// Programs such as PCL match these only in lower case.
constexpr std::array<std::string_view, 14> kWellKnown{
    "intensity", "red",   "green", "blue", "alpha", "rgb", "rgba",
    "ring",      "label", "time",  "nx",   "ny",    "nz",  "curvature"};

// "Point X (m)" gives point, x and m.
Names words_of(std::string_view name) {
  Names words(1);
  for (const char c : lower_case(name)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || (c & 0x80) != 0) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.size() > 1 && words.back().empty()) words.pop_back();
  return words;
}

bool is_among(const std::string& word, const Words& words) {
  return std::ranges::count(words, word) > 0;
}

// How well a name stands for an axis, from not at all to best.
enum class Fit {
  kNone,
  kSurveyorsInPhrase,  // Ortho. Height
  kLetterInPhrase,     // pos_x
  kLetterFirst,        // x_m
  kSurveyors,          // Easting (m)
  kLetterWithUnit,     // X (m)
  kLetter,
  kSibling  // Point Z, where x is Point X
};

Fit fit(const std::string& name, size_t axis) {
  static const std::array<Words, 3> kSurveyors{
      Words{"easting", "east", "rechtswert"}, Words{"northing", "north", "hochwert"},
      Words{"elevation", "elev", "height", "altitude", "alt", "h\u00F6he", "hoehe"}};
  static const Words kNoPosition{"acc",      "accuracy", "antenna", "delta",    "err", "error",
                                 "normal",   "normals",  "offset",  "residual", "rms", "sd",
                                 "sigma",    "speed",    "std",     "stddev",   "v",   "var",
                                 "variance", "vel",      "velocity"};
  const std::string letter(kAxes.substr(axis, 1));
  if (lower_case(name) == letter) return Fit::kLetter;
  const Names words = words_of(name);
  const auto has = [&](const Words& wanted) {
    return std::ranges::any_of(words, [&](const auto& word) { return is_among(word, wanted); });
  };
  if (has(kNoPosition) || words.size() > 4) return Fit::kNone;
  const bool alone = words_of(name.substr(0, name.find_first_of("(["))).size() == 1;
  // Ouster numbers a beam's returns.
  if (words.front() == letter || words.front() == letter + "1") {
    return alone ? Fit::kLetterWithUnit : Fit::kLetterFirst;
  }
  // ParaView and VeloView number the axes.
  if (has({letter}) || (words.front() == "points" && words.back() == std::to_string(axis))) {
    return Fit::kLetterInPhrase;
  }
  if (!has(kSurveyors[axis])) return Fit::kNone;
  return alone ? Fit::kSurveyors : Fit::kSurveyorsInPhrase;
}

// Whether it is the name of x with the axis's letter in the place of that one.
bool is_sibling(std::string_view name, size_t axis, std::string_view name_of_x) {
  Names expected = words_of(name_of_x);
  const auto letter = std::ranges::find(expected, "x");
  if (letter == expected.end()) return false;
  *letter = kAxes[axis];
  return words_of(name) == expected;
}

std::string to_name(std::string_view cell) {
  std::string name(cell);
  for (size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos; ++at) name.erase(at, 1);
  if (std::ranges::count(kWellKnown, lower_case(name)) > 0) return lower_case(name);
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
  static const Words kOthers{"id",        "e",         "n",        "h",       "easting",
                             "northing",  "elevation", "lat",      "lon",     "latitude",
                             "longitude", "range",     "distance", "azimuth", "angle"};
  const Names words = words_of(cell);
  const auto is_axis = [](const std::string& word) {
    return word.size() == 1 && kAxes.find(word) != std::string_view::npos;
  };
  return std::ranges::any_of(words, is_axis) || is_among(words.front(), kOthers) ||
         std::ranges::count(kWellKnown, lower_case(cell)) > 0;
}

bool contradicts_usual_order(const Cells& cells) {
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string name = lower_case(cells[i]);
    const bool northing_first = i == 0 && name == "n";
    if (northing_first || std::ranges::count(kWellKnown, name) > 0) return true;
    for (size_t axis = 0; axis < kAxes.size(); ++axis) {
      if (axis != i && fit(name, axis) != Fit::kNone) return true;
    }
  }
  return false;
}

// Each names its own axis or, like "b" and "V2", nothing.
bool suit_usual_order(const Cells& cells) {
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    const std::string name(cells[axis]);
    const std::string word = words_of(name).front();
    const bool plain = word.size() <= 1 || name.find_first_of("0123") != std::string::npos;
    if (!plain && fit(name, axis) == Fit::kNone) return false;
  }
  return true;
}

}  // namespace

Names parse_table_header(std::string_view line, char separator) {
  const Cells cells = header_cells(line, separator);
  if (cells.size() < kAxes.size()) return {};
  Names names(cells.size());
  std::ranges::transform(cells, names.begin(), to_name);

  std::vector<Fit> fits(names.size());
  std::string name_of_x;
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    std::ranges::transform(names, fits.begin(), [&](const std::string& name) {
      return is_sibling(name, axis, name_of_x) ? Fit::kSibling : fit(name, axis);
    });
    const auto best = std::ranges::max_element(fits);
    if (*best == Fit::kNone || std::ranges::count(fits, *best) > 1) return {};
    std::string& name = names[best - fits.begin()];
    if (axis == 0) name_of_x = name;
    name = kAxes[axis];
  }
  return names;
}

bool leaves_axes_in_doubt(std::string_view line, char rows_separator, size_t width) {
  const bool has_blank = without_comment_mark(line).find(' ') != std::string_view::npos;
  return std::ranges::any_of(kSeparators, [&](char separator) {
    const Cells cells = header_cells(line, separator);
    if (cells.size() != width || !are_words(cells, separator)) return false;
    // A title or a remark may happen to have as many words as there are columns, or a few clauses.
    const bool like_rows = separator != ' ' && separator == rows_separator;
    const bool is_row_of_names = !is_comment(line) || (like_rows && width > 4);
    const bool may_be_prose = has_blank && !(like_rows && is_row_of_names);
    if (may_be_prose && std::ranges::count_if(cells, is_telling) < (width <= 4 ? 2 : 3))
      return false;
    if (contradicts_usual_order(cells)) return true;
    if (width == kAxes.size()) return !suit_usual_order(cells);
    if (is_comment(line) && fit(std::string(cells[0]), 0) != Fit::kNone) return false;
    return is_row_of_names || std::ranges::any_of(cells, is_telling);
  });
}

}  // namespace pointserve::io
