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

// Nothing unless all of the text is one number.
std::optional<double> parse_double(std::string_view text);

// Walks text line by line, and each line word by word. Errors name the line.
class TextReader {
 public:
  explicit TextReader(std::string_view text);

  // Moves to the next line that is neither blank nor a # comment. False at the end.
  bool next_line();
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

  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    io::fail("line {}: {}", line_number_, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  void skip_blanks();

  std::string_view rest_;
  std::string_view line_;
  size_t line_number_ = 0;
};

}  // namespace pointserve::io
