#include "client/cli/frame_order.hpp"

#include <algorithm>
#include <cstring>

namespace pointserve::cli {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

// The digits after the last point that stands between digits, or an empty view at the end.
std::string_view decimals_in(std::string_view name) {
  for (size_t at = name.size(); at-- > 2 && name[at] != '/';) {
    if (!is_digit(name[at]) || name[at - 1] != '.' || !is_digit(name[at - 2])) continue;
    return name.substr(at, name.find_first_not_of("0123456789", at) - at);
  }
  return name.substr(name.size());
}

// A float is printed without trailing zeros, and a count of nanoseconds without leading ones.
bool are_fractions(const std::vector<std::string>& files) {
  const auto any = [&](auto holds) { return std::ranges::any_of(files, holds, decimals_in); };
  return any([](std::string_view digits) { return digits.size() > 1 && digits.front() == '0'; }) ||
         !any([](std::string_view digits) {
           return digits.size() == 9 || (digits.size() > 1 && digits.back() == '0');
         });
}

// With as many decimals as any double needs, so that they compare as whole numbers do.
std::string padded(std::string name) {
  constexpr size_t kDecimals = 20;
  const std::string_view digits = decimals_in(name);
  if (digits.empty() || digits.size() > kDecimals) return name;
  return name.insert(digits.data() + digits.size() - name.data(), kDecimals - digits.size(), '0');
}

}  // namespace

std::vector<std::string> in_frame_order(std::vector<std::string> files) {
  const bool fractions = are_fractions(files);
  std::ranges::sort(
      files, [](const auto& a, const auto& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; },
      [fractions](const std::string& name) { return fractions ? padded(name) : name; });
  return files;
}

bool are_of_one_sequence(std::string_view a, std::string_view b) {
  const auto without_digits = [](std::string_view name) {
    std::string rest(name);
    std::erase_if(rest, is_digit);
    return rest;
  };
  return std::ranges::any_of(a, is_digit) && std::ranges::any_of(b, is_digit) &&
         without_digits(a) == without_digits(b);
}

}  // namespace pointserve::cli
