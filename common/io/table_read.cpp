#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <span>

#include "common/io/axis_names.hpp"
#include "common/io/bulk.hpp"
#include "common/io/cloud.hpp"
#include "common/io/columns.hpp"
#include "common/io/scalar.hpp"
#include "common/io/table.hpp"
#include "common/io/table_layout.hpp"
#include "common/io/table_types.hpp"
#include "common/io/text_rows.hpp"

// The rows are read twice: to learn what each column holds, and then into fields of those types.
namespace pointserve::io {
namespace {

// Steps through the rows of a piece of the table.
class RowCursor {
 public:
  explicit RowCursor(const TableLayout& layout) : layout_(layout), parser_(layout.dialect) {}

  bool next(TextReader& text) {
    while (text.next_line_or_comment()) {
      // Files that were joined repeat their header.
      if (is_comment(text.line()) || text.line() == layout_.header_line) continue;
      split_cells(text.line(), layout_.dialect.separator, cells_);
      if (layout_.count && is_count(cells_)) {  // a .pts has one for each scan
        counted_ += text.to_count(cells_[0]);
      } else if (!std::ranges::all_of(cells_, &std::string_view::empty)) {
        return true;
      }
    }
    return false;
  }

  const Cells& cells() const { return cells_; }
  CellParser& parser() { return parser_; }
  size_t counted() const { return counted_; }

 private:
  const TableLayout& layout_;
  CellParser parser_;
  Cells cells_;
  size_t counted_ = 0;
};

struct Survey {
  std::vector<ColumnSurvey> columns;
  size_t rows = 0;
  size_t counted = 0;
};

// Whether it starts with a spreadsheet's word for a row that sums up the others. MEDIAN and MAX
// also name points, and a column that the user leaves out may hold any word.
bool is_summary(const Cells& cells, const Names& given) {
  static constexpr std::array<std::string_view, 8> kLabels{
      "average", "avg", "grand total", "mean", "subtotal", "sum", "total", "totals"};
  const size_t first = std::ranges::find_if_not(cells, &std::string_view::empty) - cells.begin();
  if (first < given.size() && given[first] == kSkipped) return false;
  std::string_view cell = cells[first];
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return std::ranges::any_of(kLabels, [cell](std::string_view label) {
    return label.size() == cell.size() && label == lower_case(cell);
  });
}

Survey survey_piece(TextReader text, const TableLayout& layout, size_t width, const Names& given) {
  const bool open_ended = !given.empty() && given.back() == kSkipped;
  Survey survey{std::vector<ColumnSurvey>(width)};
  RowCursor row(layout);
  for (; row.next(text); ++survey.rows) {
    bool has_words = false;
    for (size_t i = 0; i < row.cells().size(); ++i) {
      const std::string_view cell = row.cells()[i];
      if (i >= width) {
        if (cell.starts_with('#')) break;  // past the last column, it can only be a comment
        if (cell.empty() || open_ended) continue;
        text.fail(
            "there are more than {} values, from {} on; name all the columns with --columns, "
            "or end its list with _",
            width, quote(cell));
      }
      double value = 0;
      const std::string_view spelling =
          row.parser().parse(cell, v1::SCALAR_TYPE_FLOAT64, reinterpret_cast<char*>(&value));
      if (spelling.empty()) {
        has_words = true;
        survey.columns[i].add_word();
      } else {
        survey.columns[i].add_number(value, spelling);
        if (std::isnan(value) && parse_double(cell)) survey.columns[i].add_written_nan();
      }
    }
    if (has_words && is_summary(row.cells(), given)) {
      text.fail(
          "{} seems to sum up the points; remove such rows, or if it is a point, leave its name "
          "out with a _ in --columns",
          quote(text.line()));
    }
  }
  survey.counted = row.counted();
  return survey;
}

Survey survey_table(const TableLayout& layout, size_t width, const Names& given) {
  Survey whole{std::vector<ColumnSurvey>(width), 0, layout.count.value_or(0)};
  std::mutex mutex;
  const std::vector<TextReader> pieces = layout.rows.split();
  parallel_for(pieces.size(), [&](size_t piece) {
    const Survey part = survey_piece(pieces[piece], layout, width, given);
    const std::scoped_lock lock(mutex);
    for (size_t i = 0; i < width; ++i) whole.columns[i].merge(part.columns[i]);
    whole.rows += part.rows;
    whole.counted += part.counted;
  });
  if (layout.count && whole.counted != whole.rows) {
    fail(
        "its count says {} points, but there are {}; the file may be cut short. If it is whole, "
        "correct or remove the line with the count",
        whole.counted, whole.rows);
  }
  return whole;
}

bool is_axis(std::string_view name) {
  return Column{std::string(name)}.is_axis();
}

// Such a column may hold 101 beside CP1.
bool holds_labels(std::string_view name) {
  static const Names kLastWords{"code",      "comment", "desc",   "description", "id",    "name",
                                "no",        "note",    "notes",  "number",      "point", "pointid",
                                "pointname", "pt",      "remark", "remarks"};
  return std::ranges::count(kLastWords, words_of(name).back()) > 0;
}

// As FARO's scanners save it: a point's row and column, x, y and z, and whole numbers for colour.
bool starts_with_grid(std::span<const ColumnSurvey> columns) {
  const auto is_whole = &ColumnSurvey::has_only_integers;
  return columns.size() > 5 && std::ranges::all_of(columns.first(2), is_whole) &&
         std::ranges::none_of(columns.subspan(2, 3), is_whole) &&
         std::ranges::all_of(columns.subspan(5), is_whole);
}

// For a table without a header. Columns of words, such as the points' names, get none.
Names names_by_position(const Survey& survey, const std::vector<Names>& usual) {
  const size_t numeric = std::ranges::count_if(survey.columns, &ColumnSurvey::has_numbers);
  if (numeric > 3 && survey.rows > 3 && survey.columns[0].spans(survey.rows) &&
      std::ranges::none_of(std::span(survey.columns).subspan(1, 2),
                           &ColumnSurvey::has_only_integers)) {
    fail(
        "it has no header, and its first column may number the points; name the columns, as in "
        "--columns _,x,y,z, or _,y,x,z if the northing is first");
  }
  if (numeric > 3 && survey.columns[0].is_like_time()) {
    fail(
        "it has no header, and its first column may be a time; name the columns, as in "
        "--columns time,x,y,z, with a _ for each further one");
  }
  if (numeric > 5 && starts_with_grid(survey.columns)) {
    fail(
        "it has no header, and its first two columns may be a scan's row and column; name the "
        "columns, as in --columns _,_,x,y,z,_");
  }
  const auto known = std::ranges::find(usual, numeric, &Names::size);
  const Names in_order = known != usual.end() ? *known : usual_names(numeric);
  Names names;
  auto next = in_order.begin();
  for (const ColumnSurvey& column : survey.columns) {
    const bool named = column.has_numbers() || (numeric < 3 && !column.has_words());
    names.push_back(named && next != in_order.end() ? *next++ : "");
  }
  if (next != in_order.end()) fail("fewer than three of its columns hold numbers");
  return names;
}

// Adds a field for each column that is kept, and returns the indices of those.
std::vector<size_t> describe_fields(const Names& names, const Survey& survey, CloudFile& file) {
  v1::ScalarType axis_type = v1::SCALAR_TYPE_FLOAT32;
  for (size_t i = 0; i < names.size(); ++i) {
    if (is_axis(names[i]) && survey.columns[i].needs_float64_as_axis()) {
      axis_type = v1::SCALAR_TYPE_FLOAT64;
    }
  }
  std::vector<size_t> kept;
  for (size_t i = 0; i < names.size(); ++i) {
    const ColumnSurvey& column = survey.columns[i];
    std::string name = names[i].empty() ? fmt::format("column_{}", i + 1) : names[i];
    if (name == kSkipped) continue;
    const bool is_text = !column.has_numbers() || (column.has_words() && holds_labels(name));
    if (is_text && !is_axis(name)) {
      if (column.has_words()) file.left_out.push_back("the text of " + quote(name));
      if (column.has_words() || names[i].empty()) continue;
    }
    if (std::count(names.begin(), names.begin() + i, name) > 0) name += fmt::format("_{}", i + 1);
    append_field(file.cloud, name, is_axis(name) ? axis_type : column.type(name));
    kept.push_back(i);
  }
  return kept;
}

std::string read_points(const TableLayout& layout, const std::vector<size_t>& kept,
                        const v1::PointCloud& cloud) {
  const auto parse = [&, row = RowCursor(layout)](TextReader& text, char* out) mutable {
    if (!row.next(text)) return false;
    if (row.cells().size() <= kept.back()) {
      const bool open_quote = std::ranges::count(text.line(), '"') % 2 != 0;
      text.fail("{} has {} of the {} values of a point{}", quote(text.line()), row.cells().size(),
                kept.back() + 1, open_quote ? "; a cell cannot hold a line break" : "");
    }
    for (int i = 0; i < cloud.fields_size(); ++i) {
      const v1::PointField& field = cloud.fields(i);
      const std::string_view cell = row.cells()[kept[i]];
      if (!row.parser().parse(cell, field.type(), out + field.offset()).empty()) continue;
      text.fail(
          "{} is {}, which is not a number{}; correct it{}", quote(field.name()), quote(cell),
          layout.dialect.decimal_mark == ',' ? " with a decimal comma, as the others are" : "",
          is_axis(field.name()) ? ", or name the columns with --columns"
                                : ", or leave the column out with a _ in --columns");
    }
    return true;
  };
  return parse_rows(layout.rows, cloud.point_step(), parse);
}

}  // namespace

CloudFile parse_table(std::string file, const Names& columns, const std::vector<Names>& usual) {
  file = as_utf8(std::move(file));
  TextReader first(file);
  if (!first.next_line_or_comment()) fail("the file is empty");
  if (lower_case(first.line().substr(0, 5)) == "ncols") {
    fail("it is an ESRI grid of heights, not a list of points; gdal_translate -of XYZ makes one");
  }
  const TableLayout layout = find_table_layout(TextReader(file));
  Names names = columns.empty() ? layout.names : columns;
  if (names.empty() && layout.width == 0) {
    if (TextReader rest = layout.rows; RowCursor(layout).next(rest)) {
      rest.fail(
          "{} is not a point, which would be three numbers or more with blanks, tabs, commas "
          "or semicolons between them",
          quote(rest.line()));
    }
    names = usual_names(3);
  }
  if (names.empty() && !layout.doubtful_header.empty()) {
    fail(
        "the header {} does not tell which columns are x, y and z; name the columns in order, as "
        "in --columns _,x,y,z,intensity",
        quote(layout.doubtful_header));
  }

  const Survey survey = survey_table(layout, names.empty() ? layout.width : names.size(), columns);
  if (names.empty()) names = names_by_position(survey, usual);

  CloudFile result;
  for (const std::string_view title : layout.doubtful_titles) {
    result.left_out.push_back("the title " + quote(title));
  }
  const std::vector<size_t> kept = describe_fields(names, survey, result);
  set_size(result.cloud, survey.rows);
  result.cloud.mutable_buffer()->set_data(read_points(layout, kept, result.cloud));
  return result;
}

}  // namespace pointserve::io
