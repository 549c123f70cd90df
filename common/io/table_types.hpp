#pragma once

#include <limits>
#include <string_view>

#include "pointserve/v1/buffer.pb.h"

namespace pointserve::io {

// What one column of a table holds, and so which type its field needs.
class ColumnSurvey {
 public:
  // `spelling` is the value as the file has it, with a decimal point.
  void add_number(double value, std::string_view spelling);
  void add_word() { has_words_ = true; }
  // The cell says "nan", as opposed to being empty or "NA".
  void add_written_nan() { has_written_nan_ = true; }
  void merge(const ColumnSurvey& other);

  bool has_numbers() const { return min_ <= max_ || (has_written_nan_ && !has_words_); }
  bool has_words() const { return has_words_; }

  bool has_only_integers() const { return integers_; }
  // Whether it may number the rows, with gaps where points were deleted.
  bool spans(size_t rows) const { return integers_ && max_ - min_ + 1 >= rows; }
  // Whether it may hold Unix times, which are larger than any coordinate in metres or feet.
  bool is_like_time() const { return min_ >= 1e9 && min_ <= max_; }

  // For x, y or z. Far from zero, float32 would hold the points but not a result between them.
  bool needs_float64_as_axis() const;
  // For any other column.
  v1::ScalarType type(std::string_view name) const;

 private:
  bool has_words_ = false;
  bool has_written_nan_ = false;
  bool fits_float32_ = true;
  bool integers_ = true;
  double min_ = std::numeric_limits<double>::infinity();
  double max_ = -std::numeric_limits<double>::infinity();
};

}  // namespace pointserve::io
