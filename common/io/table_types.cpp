#include "common/io/table_types.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/io/scalar.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

constexpr double kLargestExactInteger = 0x1p53;
// Below it, the floats of 32 bits are less than a thousandth apart.
constexpr double kLargestFloat32Coordinate = 0x1p13;

// The least type that programs expect of these, if their values are whole.
constexpr std::array<std::pair<std::string_view, size_t>, 11> kUnsignedBytes{{{"red", 1},
                                                                              {"green", 1},
                                                                              {"blue", 1},
                                                                              {"alpha", 1},
                                                                              {"r", 1},
                                                                              {"g", 1},
                                                                              {"b", 1},
                                                                              {"ring", 2},
                                                                              {"label", 4},
                                                                              {"rgb", 4},
                                                                              {"rgba", 4}}};

// Whether the nearest float32, printed to the same digit, is the same number.
bool float32_keeps(double value, std::string_view spelling) {
  const double error = std::abs(static_cast<float>(value) - value);
  if (!(error > 0)) return true;

  const auto mark = std::ranges::find_if(spelling, [](char c) { return c == 'e' || c == 'E'; });
  const auto point = std::find(spelling.begin(), mark, '.');
  const ptrdiff_t decimals = point == mark ? 0 : mark - point - 1;
  double half_a_digit = 0.5 + 1e-6;  // a tie, despite the rounding of this product
  for (ptrdiff_t i = 0; i < decimals; ++i) half_a_digit *= 0.1;
  if (mark != spelling.end()) {
    half_a_digit *= std::pow(10, parse_double({mark + 1, spelling.end()}).value_or(0));
  }
  return error <= half_a_digit && std::isfinite(error);
}

}  // namespace

void ColumnSurvey::add_number(double value, std::string_view spelling) {
  if (fits_float32_) fits_float32_ = float32_keeps(value, spelling);
  if (integers_) {
    integers_ = std::abs(value) < kLargestExactInteger
                    ? value == std::trunc(value)
                    : spelling.find_first_not_of("+-0123456789") == std::string_view::npos;
  }
  if (value < min_) min_ = value;
  if (value > max_) max_ = value;
}

void ColumnSurvey::merge(const ColumnSurvey& other) {
  has_words_ |= other.has_words_;
  has_written_nan_ |= other.has_written_nan_;
  fits_float32_ &= other.fits_float32_;
  integers_ &= other.integers_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

bool ColumnSurvey::needs_float64_as_axis() const {
  return !fits_float32_ || std::max(-min_, max_) >= kLargestFloat32Coordinate;
}

v1::ScalarType ColumnSurvey::type(std::string_view name) const {
  if (integers_ && has_numbers()) {
    if (std::max(-min_, max_) >= kLargestExactInteger) {  // such as times in nanoseconds
      if (min_ >= 0 && max_ <= 0x1p64) return v1::SCALAR_TYPE_UINT64;
      if (min_ >= -0x1p63 && max_ <= 0x1p63) return v1::SCALAR_TYPE_INT64;
    }
    for (const auto& [known, least] : kUnsignedBytes) {
      if (min_ < 0 || lower_case(name) != known) continue;
      for (size_t bytes = least; bytes <= 4; bytes *= 2) {
        if (max_ < std::exp2(8 * bytes)) return *scalar_type('U', bytes);
      }
    }
  }
  return fits_float32_ ? v1::SCALAR_TYPE_FLOAT32 : v1::SCALAR_TYPE_FLOAT64;
}

}  // namespace pointserve::io
