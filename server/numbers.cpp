#include "server/numbers.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "common/io/text.hpp"
#include "server/core/error.hpp"

namespace pointserve::server {
namespace {

// The number that all of the text is, or else NaN, which no range holds.
double number_in(std::string_view text) {
  return io::parse_double(text).value_or(NAN);
}

// NaN if there is no such unit.
double bytes_in(std::string_view unit) {
  static const std::map<std::string, double> prefixes{
      {"", 1},        {"k", 1e3},     {"m", 1e6},     {"g", 1e9},    {"t", 1e12},
      {"ki", 0x1p10}, {"mi", 0x1p20}, {"gi", 0x1p30}, {"ti", 0x1p40}};
  std::string prefix = io::lower_case(unit);
  if (prefix.starts_with(' ')) prefix.erase(0, 1);
  if (prefix.ends_with('b')) prefix.pop_back();
  return prefixes.contains(prefix) ? prefixes.at(prefix) : NAN;
}

}  // namespace

double read_number(std::string_view text, double lowest, double highest) {
  const double number = number_in(text);
  if (number >= lowest && number <= highest) return number;
  throw invalid(fmt::format("it must be a number from {} to {}, not '{}'", lowest, highest, text));
}

std::uint64_t read_count(std::string_view text, std::uint64_t lowest, std::uint64_t highest) {
  const double number = number_in(text);
  if (number >= lowest && number <= highest && number == std::floor(number)) return number;
  throw invalid(
      fmt::format("it must be a whole number from {} to {}, not '{}'", lowest, highest, text));
}

std::uint64_t read_size(std::string_view text, std::uint64_t highest) {
  const std::size_t digits = text.find_last_of("0123456789") + 1;
  const double bytes = number_in(text.substr(0, digits)) * bytes_in(text.substr(digits));
  if (bytes >= 0 && bytes <= highest) return std::llround(bytes);
  throw invalid(fmt::format("it must be a size such as 512MiB, of at most {}, not '{}'",
                            show_size(highest), text));
}

std::string show_size(std::uint64_t bytes) {
  for (const auto& [unit, shift] : {std::pair{"TiB", 40}, {"GiB", 30}, {"MiB", 20}}) {
    if (bytes >> shift << shift == bytes) return fmt::format("{}{}", bytes >> shift, unit);
  }
  return fmt::format("{} bytes", bytes);
}

}  // namespace pointserve::server
