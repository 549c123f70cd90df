#include "common/io/table_cells.hpp"

#include <algorithm>
#include <array>

#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kNoBreakSpace = "\u00A0";
constexpr std::string_view kMinusSign = "\u2212";
constexpr std::array<std::string_view, 4> kGroupMarks{"'", "\u2019", kNoBreakSpace, "\u202F"};
constexpr std::array<std::string_view, 5> kMissing{"", "na", "n/a", "null", "none"};

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

// With the Ctrl-Z that ends some files from DOS.
bool is_space(char c) {
  return c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == '\x1A';
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

// The length of the quoted text that starts `text`, with its quotes; 0 if there is none.
size_t quoted_length(std::string_view text) {
  if (!text.starts_with('"')) return 0;
  size_t close = text.find('"', 1);
  while (close != kNowhere && text.substr(close).starts_with("\"\"")) {
    close = text.find('"', close + 2);
  }
  return close == kNowhere ? 0 : close + 1;
}

// Such as #N/A, #DIV/0! or #WERT!.
bool starts_with_spreadsheet_error(std::string_view text) {
  if (!text.starts_with('#')) return false;
  const size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0", 1);
  return text.starts_with("#N/A") ||
         (end > 1 && end != kNowhere && (text[end] == '!' || text[end] == '?'));
}

// Where a comment starts in a cell. A # that is not followed by a blank may start a name or a
// colour, and one that follows a word may be part of it, as in "Lot # 4".
size_t comment_start(std::string_view cell, size_t quoted, const Cells& before, char separator) {
  if (separator == ' ') return before.size() >= 3 && cell == "#" ? 0 : kNowhere;
  const size_t hash = cell.find("# ", quoted);
  if (hash == kNowhere || hash == 0 || before.size() < 2) return kNowhere;
  return CellParser({separator}).is_number(trimmed(cell.substr(0, hash))) ? hash : kNowhere;
}

bool starts_with_three_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin() == 3;
}

}  // namespace

void split_cells(std::string_view line, char separator, Cells& cells) {
  const bool by_blanks = separator == ' ';
  const auto ends_cell = [=](char c) { return by_blanks ? is_space(c) : c == separator; };
  const bool has_hash = line.find('#') != kNowhere;
  cells.clear();
  while (cells.size() <= kMaxTableColumns) {
    while (!line.empty() && is_space(line.front()) && (by_blanks || line.front() != separator)) {
      line.remove_prefix(1);
    }
    const size_t quoted = quoted_length(line);
    size_t length = std::find_if(line.begin() + quoted, line.end(), ends_cell) - line.begin();
    if (has_hash) {
      const size_t comment = comment_start(line.substr(0, length), quoted, cells, separator);
      line = line.substr(0, comment);
      length = std::min(length, comment);
    }
    if (by_blanks && line.empty()) return;
    std::string_view cell = trimmed(line.substr(0, length));
    if (quoted > 0 && quoted == cell.size()) cell = trimmed(cell.substr(1, quoted - 2));
    // A spreadsheet may save thousands of empty columns.
    if (cells.size() < kMaxTableColumns || !cell.empty()) cells.push_back(cell);
    if (length == line.size()) return;
    line.remove_prefix(length + 1);
  }
}

bool is_comment(std::string_view line) {
  line = trimmed(line);
  return (line.starts_with('#') && !starts_with_spreadsheet_error(line)) || line.starts_with('%') ||
         line.starts_with("//");
}

bool is_count(const Cells& cells) {
  return !cells.empty() && !cells[0].empty() &&
         std::all_of(cells.begin() + 1, cells.end(), [](auto cell) { return cell.empty(); }) &&
         std::ranges::all_of(cells[0], is_digit);
}

std::string_view CellParser::parse(std::string_view cell, v1::ScalarType type, char* out) {
  if (dialect_.decimal_mark != ',' && parse_scalar(cell, type, out)) return cell;
  if (const std::string_view plain = respell(cell); parse_scalar(plain, type, out)) return plain;
  const bool missing =
      std::ranges::count(kMissing, lower_case(cell)) > 0 || starts_with_spreadsheet_error(cell);
  return missing && parse_scalar("nan", type, out) ? "nan" : "";
}

bool CellParser::is_number(std::string_view cell) {
  std::array<char, sizeof(double)> unused;
  return !parse(cell, v1::SCALAR_TYPE_FLOAT64, unused.data()).empty();
}

// With a decimal point, ASCII's minus and nothing between thousands.
std::string_view CellParser::respell(std::string_view cell) {
  while (cell.starts_with(kNoBreakSpace)) cell.remove_prefix(kNoBreakSpace.size());
  while (cell.ends_with(kNoBreakSpace)) cell.remove_suffix(kNoBreakSpace.size());
  spelling_.clear();
  if (cell.starts_with(kMinusSign)) {
    spelling_ += '-';
    cell.remove_prefix(kMinusSign.size());
  }
  size_t digits = 0;  // since the last mark
  bool in_fraction = false;
  for (; !cell.empty(); cell.remove_prefix(1)) {
    const char c = cell.front();
    if (is_digit(c)) {
      spelling_ += c;
      ++digits;
      continue;
    }
    const size_t mark = digits >= 1 && digits <= 3 && !in_fraction ? group_mark_bytes(cell) : 0;
    digits = 0;
    if (mark > 0 && starts_with_three_digits(cell.substr(mark))) {
      cell.remove_prefix(mark - 1);
    } else if (c == '.' || c == ',') {
      if (dialect_.decimal_mark != 0 && c != dialect_.decimal_mark) return {};
      spelling_ += '.';
      in_fraction = true;
    } else {
      spelling_ += c;
    }
  }
  return spelling_;
}

size_t CellParser::group_mark_bytes(std::string_view text) const {
  if (text.front() == '.' || text.front() == ',') {
    return dialect_.grouped && text.front() != dialect_.decimal_mark ? 1 : 0;
  }
  // Between commas, "5 200" is rather the middle of "1,5 200,5".
  if (text.front() == ' ') return dialect_.separator != ',' ? 1 : 0;
  const auto mark = std::ranges::find_if(kGroupMarks, [&](auto m) { return text.starts_with(m); });
  return mark != kGroupMarks.end() ? mark->size() : 0;
}

}  // namespace pointserve::io
