#include "common/access/token_file.hpp"

#include <algorithm>
#include <sstream>

#include "common/io/error.hpp"
#include "common/io/file.hpp"

namespace pointserve::access {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr char kBlank[] = " \t\r";
// gRPC takes 8 KiB of headers in all.
constexpr std::size_t kMaxTokenBytes = 4096;

bool fits_a_header(std::string_view token) {
  return token.size() <= kMaxTokenBytes &&
         std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace

std::vector<std::string> read_tokens(const std::filesystem::path& path) {
  std::string text = io::read_file(path);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  std::istringstream lines(text);
  std::vector<std::string> tokens;
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    line.erase(line.find_last_not_of(kBlank) + 1);
    line.erase(0, line.find_first_not_of(kBlank));
    if (line.empty() || line.starts_with('#')) continue;
    if (!fits_a_header(line)) {
      io::fail(
          "{}, line {}: a token is up to {} ASCII characters with no spaces, alone on its line",
          path.string(), number, kMaxTokenBytes);
    }
    tokens.push_back(line);
  }
  return tokens;
}

std::vector<std::string> require_tokens(const std::filesystem::path& path) {
  std::vector<std::string> tokens = read_tokens(path);
  if (tokens.empty())
    io::fail("{} holds no token; `openssl rand -hex 32` makes one", path.string());
  return tokens;
}

}  // namespace pointserve::access
