#include "common/io/text.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "common/io/scalar.hpp"

namespace pointserve::io {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\r';
}

// Parses a number at the start of [begin, end), and returns where it stops: `begin` on failure.
template <typename T>
const char* scan(const char* begin, const char* end, T& value) {
  const char* digits = begin + (end - begin > 1 && begin[0] == '+' && begin[1] != '-' ? 1 : 0);
  if constexpr (std::is_floating_point_v<T>) {
    const auto [stop, error] = fast_float::from_chars(digits, end, value);
    return error == std::errc::invalid_argument ? begin : stop;
  } else {
    const auto [stop, error] = std::from_chars(digits, end, value);
    if (error == std::errc() && (stop == end || is_blank(*stop))) return stop;
    // NumPy's savetxt writes integers as 1.2e+01.
    double real = 0;
    const char* real_stop = scan(begin, end, real);
    const bool fits = real >= static_cast<double>(std::numeric_limits<T>::min()) &&
                      real < static_cast<double>(std::numeric_limits<T>::max()) + 1;
    if (!fits || real != std::trunc(real)) return begin;
    value = static_cast<T>(real);
    return real_stop;
  }
}

template <typename T>
bool scan_whole(std::string_view text, T& value) {
  return !text.empty() && scan(text.begin(), text.end(), value) == text.end();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 40;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

std::optional<double> parse_double(std::string_view text) {
  double number = 0;
  return scan_whole(text, number) ? std::optional(number) : std::nullopt;
}

TextReader::TextReader(std::string_view text) : rest_(text) {
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
  if (rest_.starts_with("\xFF\xFE") || rest_.starts_with("\xFE\xFF")) {
    io::fail("the text is UTF-16; save it as UTF-8");
  }
}

bool TextReader::next_line() {
  while (!rest_.empty()) {
    line_ = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line_.size() + 1, rest_.size()));
    ++line_number_;
    skip_blanks();
    if (!line_.empty() && line_.front() != '#') return true;
  }
  line_ = {};
  return false;
}

void TextReader::skip_blanks() {
  while (!line_.empty() && is_blank(line_.front())) line_.remove_prefix(1);
}

std::string_view TextReader::word() {
  const std::string_view result(line_.begin(), std::ranges::find_if(line_, is_blank));
  line_.remove_prefix(result.size());
  skip_blanks();
  return result;
}

std::vector<std::string_view> TextReader::words() {
  std::vector<std::string_view> result;
  while (!line_.empty()) result.push_back(word());
  return result;
}

void TextReader::value(v1::ScalarType type, char* out) {
  if (line_.empty()) fail("fewer values than the header describes; the file may be cut short");
  const char* stop = visit_scalar(type, [&](auto number) {
    const char* end = scan(line_.begin(), line_.end(), number);
    store(number, out);
    return end;
  });
  if (stop != line_.end() && !is_blank(*stop)) {
    fail("{} is not a valid {}", quote(word()), scalar_name(type));
  }
  line_ = {stop, line_.end()};
  skip_blanks();
}

void TextReader::end_line() {
  if (!line_.empty()) fail("more values than the header describes, from {} on", quote(word()));
}

double TextReader::to_double(std::string_view text) const {
  const std::optional<double> number = parse_double(text);
  if (!number) fail("{} is not a number", quote(text));
  return *number;
}

uint32_t TextReader::to_count(std::string_view text) const {
  uint32_t count = 0;
  if (!scan_whole(text, count)) fail("{} is not a count from 0 to {}", quote(text), UINT32_MAX);
  return count;
}

}  // namespace pointserve::io
