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

// How well a name stands for an axis; 0 if it does not.
int score(const std::string& name, size_t axis) {
  static const std::array<Words, 3> kSurveyors{
      Words{"easting", "east"}, Words{"northing", "north"},
      Words{"elevation", "elev", "height", "altitude", "alt"}};
  const std::string_view letter = kAxes.substr(axis, 1);
  if (lower_case(name) == letter) return 4;
  const Names words = words_of(name);
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  if (has("normal") || has("normals") || words.size() > 4) return 0;
  if (words.front() == letter) return 3;
  // ParaView and VeloView number the axes.
  if (has(letter) || (words.front() == "points" && words.back() == std::to_string(axis))) return 2;
  return std::ranges::count(kSurveyors[axis], words.front()) > 0 ? 1 : 0;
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

}  // namespace

Names parse_table_header(std::string_view line, char separator) {
  if (is_comment(line)) line.remove_prefix(std::min(line.find_first_not_of("#%/ "), line.size()));
  Cells cells;
  split_cells(line, separator, cells);
  if (separator == ' ') {  // as in "Columns: x (m) y (m) z (m)"
    std::erase_if(cells, [](std::string_view cell) {
      return cell.starts_with('(') || cell.starts_with('[') || cell.ends_with(':');
    });
  }
  if (cells.size() < kAxes.size()) return {};
  Names names(cells.size());
  std::ranges::transform(cells, names.begin(), to_name);

  std::vector<int> scores(names.size());
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    std::ranges::transform(names, scores.begin(), [&](auto& name) { return score(name, axis); });
    const auto best = std::ranges::max_element(scores);
    if (*best == 0 || std::ranges::count(scores, *best) > 1) return {};
    names[best - scores.begin()] = kAxes[axis];
  }
  return names;
}

bool contradicts_usual_order(std::string_view line, char separator) {
  Cells cells;
  split_cells(line, separator, cells);
  const auto is_axis = [](std::string_view cell) {
    return cell.size() == 1 && kAxes.find(lower_case(cell)) != std::string_view::npos;
  };
  if (separator == ' ' && std::ranges::none_of(cells, is_axis)) return false;  // a title
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string name = lower_case(cells[i]);
    const bool northing_first = i == 0 && name == "n";
    if (northing_first || std::ranges::count(kWellKnown, name) > 0) return true;
    for (size_t axis = 0; axis < kAxes.size(); ++axis) {
      if (axis != i && score(name, axis) > 0) return true;
    }
  }
  return false;
}

}  // namespace pointserve::io
