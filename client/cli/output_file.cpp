#include "client/cli/output_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>
#include <map>
#include <mutex>

#include "client/cli/progress_line.hpp"
#include "client/cli/report.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/error.hpp"

namespace pointserve::cli {

void write_output(const std::filesystem::path& file, const v1::PointCloud& cloud,
                  const io::WriteOptions& options) {
  for (const std::string& warning : io::write_cloud(file, cloud, options)) warn(file, warning);
}

void require_nothing_lost(const std::filesystem::path& input, const std::filesystem::path& output,
                          const io::Names& left_out) {
  if (!left_out.empty() && exists(output) && equivalent(input, output)) {
    io::fail("replacing {} would lose {}; name another output", input.string(), left_out[0]);
  }
}

void warn_left_out(const std::filesystem::path& input, const io::Names& parts) {
  if (!parts.empty()) warn(input, fmt::format("left out: {}", fmt::join(parts, ", ")));
}

void warn(const std::filesystem::path& file, const std::string& text) {
  constexpr int kMostRepeats = 3;
  static std::mutex mutex;
  static std::map<std::string, int> repeats;
  const std::scoped_lock lock(mutex);
  const int count = ++repeats[text];
  if (count > kMostRepeats) return;
  ProgressLine::erase();
  std::cerr << fmt::format("pointserve: warning: {}{}\n", printable(file.string() + ": " + text),
                           count == kMostRepeats ? " (not repeated for further files)" : "");
}

}  // namespace pointserve::cli
