#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pointserve/v1/buffer.pb.h"

// The cells of one line of a table, and the numbers in them.
namespace pointserve::io {

inline constexpr size_t kMaxTableColumns = 512;
// Where two fit a line equally well, the earlier is taken.
inline constexpr std::string_view kSeparators = ";\t|, ";

using Cells = std::vector<std::string_view>;

// How a file spells its rows.
struct Dialect {
  // A blank stands for any run of blanks and tabs.
  char separator = ' ';
  // '.' or ','; 0 if the first rows have neither, and so either may follow.
  char decimal_mark = 0;
  // Whether the other of the two marks stands between thousands.
  bool grouped = false;
};

// Without their quotes and outer blanks, and without a # comment that follows three or more. It
// stops at one more than kMaxTableColumns.
void split_cells(std::string_view line, char separator, Cells& cells);

// Lines that start with #, % or //.
bool is_comment(std::string_view line);

// Whether the first cell is all digits and the rest are empty: a number of points.
bool is_count(const Cells& cells);

class CellParser {
 public:
  explicit CellParser(Dialect dialect) : dialect_(dialect) {}

  // Stores the cell's number at `out`; NaN if it is empty, NA or a spreadsheet's error. Returns the
  // number as C spells it, valid until the next call, or nothing if the cell holds no number of
  // that type.
  std::string_view parse(std::string_view cell, v1::ScalarType type, char* out);

  bool is_number(std::string_view cell);

 private:
  std::string_view respell(std::string_view cell);
  size_t group_mark_bytes(std::string_view text) const;

  Dialect dialect_;
  std::string spelling_;
};

}  // namespace pointserve::io
