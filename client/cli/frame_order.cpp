#include "client/cli/frame_order.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <regex>

#include "common/io/text.hpp"

namespace pointserve::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kNanosecondDigits = 9;

// A file, and the last number in its name.
struct Frame {
  std::string file;
  std::string whole;
  std::string decimals;
  // The name up to the end of `whole`, and what follows the number.
  std::string head;
  std::string tail;
};

Frame frame_of(const std::string& file) {
  static const std::regex kLastNumber(R"((\d+)(?:\.(\d+))?([^\d/]*)$)");
  const std::string name = fs::path(file).replace_extension().string();
  std::smatch found;
  if (!std::regex_search(name, found, kLastNumber)) return {file, "", "", name, ""};
  return {file, found[1], found[2], found.prefix().str() + found[1].str(), found[3]};
}

// After the point is either a fraction, which lacks its trailing zeros, or a count such as of
// nanoseconds, which lacks its leading ones.
std::string padded(const std::string& decimals, size_t width, bool fraction) {
  const std::string zeros(width - decimals.size(), '0');
  return fraction ? decimals + zeros : zeros + decimals;
}

// The shortest step between frames, as a share of their span.
double evenness(const std::vector<Frame>& frames, size_t width, bool fraction) {
  std::vector<double> times;
  times.reserve(frames.size());
  for (const Frame& frame : frames) {
    const std::string number = "0" + frame.whole + "." + padded(frame.decimals, width, fraction);
    times.push_back(io::parse_double(number).value_or(0));
  }
  std::ranges::sort(times);
  const double span = times.back() - times.front();
  std::adjacent_difference(times.begin(), times.end(), times.begin());
  return *std::min_element(times.begin() + 1, times.end()) / span;
}

bool have_fractions(const std::vector<Frame>& frames, size_t width) {
  for (const Frame& frame : frames) {
    if (frame.decimals.size() < 2) continue;
    if (frame.decimals.starts_with('0')) return true;
    if (frame.decimals.ends_with('0')) return false;
  }
  if (frames.size() < 2 || width == kNanosecondDigits) return false;
  return evenness(frames, width, true) > evenness(frames, width, false);
}

}  // namespace

std::vector<std::string> in_frame_order(const std::vector<std::string>& files) {
  std::vector<Frame> frames(files.size());
  std::ranges::transform(files, frames.begin(), frame_of);
  size_t width = 0;
  for (const Frame& frame : frames) width = std::max(width, frame.decimals.size());
  const bool fraction = have_fractions(frames, width);

  using Keyed = std::pair<std::string, std::string>;
  std::vector<Keyed> keyed(frames.size());
  std::ranges::transform(frames, keyed.begin(), [&](const Frame& frame) {
    return Keyed(frame.head + "." + padded(frame.decimals, width, fraction) + frame.tail,
                 frame.file);
  });
  std::ranges::sort(keyed, [](const Keyed& a, const Keyed& b) {
    return ::strverscmp(a.first.c_str(), b.first.c_str()) < 0;
  });
  std::vector<std::string> ordered(files.size());
  std::ranges::transform(keyed, ordered.begin(), &Keyed::second);
  return ordered;
}

bool is_numbered(const std::string& file) {
  return !frame_of(file).whole.empty();
}

bool are_of_one_sequence(const std::string& a, const std::string& b) {
  const Frame first = frame_of(a);
  const Frame second = frame_of(b);
  const auto before_number = [](const Frame& frame) {
    return frame.head.substr(0, frame.head.size() - frame.whole.size());
  };
  return !first.whole.empty() && !second.whole.empty() && first.tail == second.tail &&
         before_number(first) == before_number(second) &&
         fs::path(a).extension() == fs::path(b).extension();
}

}  // namespace pointserve::cli
