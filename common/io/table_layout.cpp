#include "common/io/table_layout.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "common/io/columns.hpp"
#include "common/io/table_header.hpp"

namespace pointserve::io {
namespace {

constexpr size_t kSampledRows = 50;
constexpr size_t kSampledLines = 2000;

// A line under one separator. Empty cells are neither numbers nor words.
struct Shape {
  char separator = 0;
  Cells cells;
  size_t numbers = 0;
  size_t words = 0;
  bool starts_with_number = false;
};

bool may_be_number(std::string_view cell, char separator) {
  return CellParser({separator, '.', true}).is_number(cell) ||
         CellParser({separator, ',', true}).is_number(cell);
}

Shape shape_of(std::string_view line, char separator) {
  Shape shape{separator};
  split_cells(line, separator, shape.cells);
  for (const std::string_view cell : shape.cells) {
    if (cell.empty()) continue;
    const bool number = may_be_number(cell, separator);
    if (shape.numbers + shape.words == 0) shape.starts_with_number = number;
    ++(number ? shape.numbers : shape.words);
  }
  return shape;
}

struct Line {
  TextReader before;
  std::string_view text;
  // Under the separator that makes a point of it with the fewest words, if any does.
  Shape as_point;
};

bool may_be_point(const Line& line) {
  return line.as_point.numbers > 0;
}

std::vector<Line> sample(TextReader text) {
  std::vector<Line> lines;
  for (size_t rows = 0; rows < kSampledRows && lines.size() < kSampledLines;) {
    const TextReader before = text;
    if (!text.next_line_or_comment()) break;
    Line& line = lines.emplace_back(Line{before, text.line()});
    if (is_comment(line.text)) continue;
    for (const char separator : kSeparators) {
      Shape shape = shape_of(line.text, separator);
      if (shape.numbers >= 3 && (line.as_point.numbers == 0 || shape.words < line.as_point.words)) {
        line.as_point = std::move(shape);
      }
    }
    rows += may_be_point(line) ? 1 : 0;
  }
  return lines;
}

// The commonest separator and width; among equals the later, which is less likely a title's.
void choose_separator(std::span<const Line> lines, TableLayout& layout) {
  std::map<std::pair<char, size_t>, size_t> votes;
  size_t most = 0;
  for (const Line& line : lines) {
    if (!may_be_point(line)) continue;
    const size_t count = ++votes[{line.as_point.separator, line.as_point.cells.size()}];
    if (count < most) continue;
    most = count;
    layout.dialect.separator = line.as_point.separator;
    layout.width = line.as_point.cells.size();
  }
}

// Returns the lines that follow it; all if there is none.
std::span<const Line> find_header(std::span<const Line> lines, TableLayout& layout) {
  std::span<const Line> after = lines;
  for (size_t i = 0; i < lines.size(); ++i) {
    const Shape& point = lines[i].as_point;
    const bool is_point = may_be_point(lines[i]) && point.cells.size() == layout.width;
    if (is_point && point.words < 3) break;
    // NumPy's savetxt writes a header as it is given, whatever it puts between the numbers.
    for (const char separator : layout.dialect.separator + std::string(kSeparators)) {
      Names names = parse_table_header(lines[i].text, separator);
      if (names.empty()) continue;
      // Prose may mention x, y and z too.
      const bool may_be_prose =
          is_comment(lines[i].text) || (separator == ' ' && names[0].size() > 1);
      if (may_be_prose && layout.width != 0 && names.size() != layout.width) continue;
      if (layout.width == 0) layout.dialect.separator = separator;
      layout.names = std::move(names);
      layout.header_line = lines[i].text;
      after = lines.subspan(i + 1);
      break;
    }
  }
  return after;
}

// A damaged row counts, so that it is reported instead of being taken for a title.
bool is_row(const Shape& shape, size_t width) {
  const size_t least_among_words = shape.separator == ' ' ? 3 : 2;
  return (shape.numbers >= 1 && shape.words == 0) ||
         (shape.numbers >= 2 && shape.starts_with_number) ||
         (shape.numbers >= least_among_words && shape.cells.size() == width);
}

bool has_number_at(const Shape& shape, size_t cell) {
  return cell < shape.cells.size() && !shape.cells[cell].empty() &&
         may_be_number(shape.cells[cell], shape.separator);
}

// Whether it has numbers where the rows have x, y and z, which without a header is after a name.
// Some of a surveyor's rows end in a code that the others lack.
bool has_position(const Shape& shape, const Names& names, std::span<const Line> lines) {
  if (names.empty()) {
    const auto last = std::find_if(lines.rbegin(), lines.rend(), may_be_point);
    return last != lines.rend() && !last->as_point.starts_with_number && has_number_at(shape, 1) &&
           has_number_at(shape, 2) && has_number_at(shape, 3);
  }
  return std::ranges::all_of(usual_names(3), [&](const std::string& axis) {
    return has_number_at(shape, std::ranges::find(names, axis) - names.begin());
  });
}

size_t decimals_in(const Shape& shape) {
  return std::ranges::count_if(shape.cells, [](std::string_view cell) {
    return cell.find_first_of(".,") != std::string_view::npos;
  });
}

// pandas heads the columns of a plain array 0,1,2, after an empty cell if it saves its index too.
Names names_from_pandas(const Shape& first, std::span<const Line> others) {
  if (first.separator == ' ' || others.empty() || first.cells.size() < 3) return {};
  const size_t index = first.cells[0].empty() ? 1 : 0;
  const size_t columns = first.cells.size() - index;
  for (size_t i = 0; i < columns; ++i) {
    if (first.cells[index + i] != std::to_string(i)) return {};
  }
  const auto next = std::ranges::find_if(others, may_be_point);
  const bool differs = index > 0 ? has_number_at(shape_of(others[0].text, first.separator), 0)
                                 : next != others.end() && decimals_in(next->as_point) >= 3;
  if (columns < 3 || !differs) return {};
  Names names = usual_names(columns);
  names.insert(names.begin(), index, "index");
  return names;
}

// Rather than a count: pandas writes nothing but its index for a point of NaN.
bool is_index_alone(const Shape& shape, const Names& names) {
  return shape.cells.size() == names.size() && (names[0].empty() || names[0] == "index");
}

// Returns the lines from the first row on.
std::span<const Line> find_rows(std::span<const Line> lines, TableLayout& layout) {
  for (; !lines.empty(); lines = lines.subspan(1)) {
    const Line& line = lines.front();
    if (leaves_axes_in_doubt(line.text, layout.dialect.separator, layout.width)) {
      layout.doubtful_header = line.text;
    }
    if (is_comment(line.text)) continue;
    const Shape shape = shape_of(line.text, layout.dialect.separator);
    if (is_count(shape.cells) && !is_index_alone(shape, layout.names)) {
      TextReader here = line.before;
      here.next_line();
      layout.count = here.to_count(shape.cells[0]);
      continue;
    }
    const bool named = !layout.names.empty();
    if (!named) layout.names = names_from_pandas(shape, lines.subspan(1));
    if (!named && !layout.names.empty()) {
      layout.header_line = line.text;
      continue;
    }
    // If no row follows, nothing shows that words are a title.
    const bool stray = layout.width == 0 && shape.words >= (named ? 3 : 1);
    if (stray || is_row(shape, layout.width)) break;
    if (has_position(shape, layout.names, lines)) {
      // CP1 is a point, and Origin is not.
      if (named || shape.cells[0].find_first_of("0123456789") != std::string_view::npos) break;
      layout.doubtful_titles.push_back(line.text);
    }
    const bool word_for_column = !named && shape.words >= 3 && shape.cells.size() == layout.width;
    if (word_for_column) layout.header_line = line.text;
    if (word_for_column && layout.width > 3) layout.doubtful_header = line.text;
  }
  return lines;
}

void choose_decimal_mark(std::span<const Line> rows, Dialect& dialect) {
  CellParser with_point({dialect.separator, '.', true});
  CellParser with_comma({dialect.separator, ',', true});
  size_t points = 0;
  size_t commas = 0;
  std::string_view only_as_comma;
  std::string_view either_way;
  for (const Line& row : rows) {
    for (const std::string_view cell : row.as_point.cells) {
      const size_t last = cell.find_last_of(".,");
      if (last == std::string_view::npos || row.as_point.separator != dialect.separator) continue;
      const bool as_point = with_point.is_number(cell);
      const bool as_comma = with_comma.is_number(cell);
      if (as_point != as_comma && cell.find_first_of(".,") != last) {
        dialect = {dialect.separator, as_point ? '.' : ',', true};
        return;
      }
      if (cell[last] == '.' && as_point) ++points;
      if (cell[last] == ',' && as_comma) {
        ++commas;
        (as_point ? either_way : only_as_comma) = cell;
      }
    }
  }
  if (points + commas > 0) dialect.decimal_mark = commas > points ? ',' : '.';
  if (dialect.separator == ',' && commas > points && only_as_comma.empty()) {
    fail(
        "the comma in {} may mark decimals or thousands; save the numbers with a decimal point and "
        "nothing between thousands",
        quote(either_way));
  }
}

}  // namespace

TableLayout find_table_layout(TextReader text) {
  TableLayout layout{text};
  const std::vector<Line> lines = sample(text);
  choose_separator(lines, layout);
  if (layout.width > kMaxTableColumns) fail("a table has at most {} columns", kMaxTableColumns);
  const std::span<const Line> rows = find_rows(find_header(lines, layout), layout);
  if (!rows.empty()) {
    layout.rows = rows.front().before;
  } else if (!lines.empty()) {
    layout.rows = lines.back().before;
    layout.rows.next_line_or_comment();
  }
  choose_decimal_mark(rows, layout.dialect);
  return layout;
}

}  // namespace pointserve::io
