#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/io/error.hpp"
#include "pointserve/v1/buffer.pb.h"

namespace pointserve::io {

std::string lower_case(std::string_view text);
// Text from a file, shortened and escaped for a message.
std::string quote(std::string_view text);

// Text that starts with UTF-16's byte-order mark is recoded; any other is returned as it is.
std::string as_utf8(std::string text);
// Nothing unless the text is valid in that encoding, as iconv names it.
std::optional<std::string> to_utf8(std::string_view text, const char* encoding);

// Nothing unless all of the text is one number.
std::optional<double> parse_double(std::string_view text);
// Likewise, for a number that `type` holds, which it stores at `out`.
bool parse_scalar(std::string_view text, v1::ScalarType type, char* out);

// Walks text line by line, and each line word by word. Lines end as the first does: in LF, CRLF or
// CR. Errors name the line.
class TextReader {
 public:
  explicit TextReader(std::string_view text);

  // Moves to the next line that is neither blank nor a # comment. False at the end.
  bool next_line();
  // Likewise, but stops at comments too.
  bool next_line_or_comment();
  // All of the current line, blanks included.
  std::string_view line() const { return whole_line_; }
  // Empty at the end of the line.
  std::string_view word();
  // The rest of the line.
  std::vector<std::string_view> words();
  // Parses the next word as `type`, and stores it at `out`.
  void value(v1::ScalarType type, char* out);
  // Throws if the line has more words.
  void end_line();

  double to_double(std::string_view text) const;
  uint32_t to_count(std::string_view text) const;

  // All that follows the current line.
  std::string_view rest() const { return rest_; }
  // Readers that share those lines between them, for threads.
  std::vector<TextReader> split() const;

  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    io::fail("line {}: {}", line_number(), fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  void skip_blanks();
  size_t line_number() const;

  const char* start_;
  std::string_view rest_;
  std::string_view whole_line_;
  std::string_view line_;  // what is left of it
  char line_end_ = '\n';
};

}  // namespace pointserve::io
