#include "common/io/text.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <memory>

#include "common/io/scalar.hpp"

namespace pointserve::io {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\r' || c == '\n';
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

std::string as_utf8(std::string text) {
  if (!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF")) return text;
  std::optional<std::string> recoded = to_utf8(text, "UTF-16");
  if (!recoded) fail("the text starts as UTF-16, but is not; save it as UTF-8");
  return std::move(*recoded);
}

std::optional<std::string> to_utf8(std::string_view text, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, decltype(&iconv_close)> codec(opened, iconv_close);

  std::string recoded;
  char* in = const_cast<char*>(text.data());  // iconv only reads it
  for (size_t left = text.size(); left > 0;) {
    std::array<char, 4096> piece;
    char* out = piece.data();
    size_t room = piece.size();
    if (iconv(codec.get(), &in, &left, &out, &room) == SIZE_MAX && errno != E2BIG) {
      return std::nullopt;
    }
    recoded.append(piece.data(), out);
  }
  return recoded;
}

bool parse_scalar(std::string_view text, v1::ScalarType type, char* out) {
  return visit_scalar(type, [&](auto number) {
    const bool parsed = scan_whole(text, number);
    store(number, out);
    return parsed;
  });
}

std::optional<double> parse_double(std::string_view text) {
  double number = 0;
  return scan_whole(text, number) ? std::optional(number) : std::nullopt;
}

TextReader::TextReader(std::string_view text)
    : start_(text.begin()), rest_(text), whole_line_(text.substr(0, 0)) {
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
  const size_t first_end = rest_.find_first_of("\r\n");
  const size_t after_returns = rest_.find_first_not_of('\r', first_end);
  if (after_returns != std::string_view::npos && rest_[after_returns] != '\n') line_end_ = '\r';
}

bool TextReader::next_line() {
  while (next_line_or_comment()) {
    if (line_.front() != '#') return true;
  }
  return false;
}

bool TextReader::next_line_or_comment() {
  while (!rest_.empty()) {
    whole_line_ = line_ = rest_.substr(0, rest_.find(line_end_));
    rest_.remove_prefix(std::min(line_.size() + 1, rest_.size()));
    skip_blanks();
    if (!line_.empty()) return true;
  }
  line_ = {};
  return false;
}

std::vector<TextReader> TextReader::split() const {
  constexpr size_t kPieceBytes = size_t{128} << 10;
  std::vector<TextReader> pieces;
  for (std::string_view left = rest_; !left.empty();) {
    const size_t bytes = std::min(left.find(line_end_, kPieceBytes), left.size() - 1) + 1;
    pieces.emplace_back(*this).rest_ = left.substr(0, bytes);
    left.remove_prefix(bytes);
  }
  return pieces;
}

// Counted only for an error, so that a piece need not know how many lines precede it.
size_t TextReader::line_number() const {
  return std::count(start_, whole_line_.begin(), line_end_) + 1;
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
