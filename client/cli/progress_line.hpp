#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>

namespace pointserve::cli {

// On a terminal, a bar that is redrawn as a run goes on and erased at its end.
class ProgressLine {
 public:
  // `things` is a plural, such as "frames".
  ProgressLine(std::size_t total, const char* things) : total_(total), things_(things) {}
  ~ProgressLine() { erase(); }

  // Frees the line for a message, until the next update.
  static void erase() { show(""); }

  void update(std::size_t done, const std::string& remark = "") const {
    constexpr std::size_t kWidth = 30;
    show(fmt::format("[{:<{}}] {} of {} {}{}", std::string(kWidth * done / total_, '#'), kWidth,
                     done, total_, things_, remark));
  }

 private:
  static void show(const std::string& text) {
    if (::isatty(STDERR_FILENO) != 0) std::cerr << "\r\033[K" + text;
  }

  std::size_t total_;
  const char* things_;
};

}  // namespace pointserve::cli
