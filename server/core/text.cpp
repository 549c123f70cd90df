#include "server/core/text.hpp"

#include <fmt/core.h>
#include <sys/random.h>

#include <array>
#include <bit>
#include <cstdint>

#include "common/file_descriptor.hpp"

namespace pointserve::server {
namespace {

// The length of the printable character that `text` starts with; 0 if it starts with none.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<std::uint8_t>(text.front());
  const std::size_t length = std::countl_one(lead);
  if (length == 0) return lead >= ' ' && lead <= '~' ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;

  char32_t code = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<char32_t, 3> kLowest{0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLowest[length - 2] && code <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::string printable(std::string_view text, std::size_t limit) {
  std::string result;
  while (!text.empty() && result.size() < limit) {
    const std::size_t length = printable_length(text);
    if (length > 0) {
      result += text.substr(0, length);
    } else {
      result += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(text.front()));
    }
    text.remove_prefix(length > 0 ? length : 1);
  }
  return text.empty() ? result : result + "...";
}

std::string random_token() {
  std::array<std::uint64_t, 2> bits{};
  check_errno(::getentropy(bits.data(), sizeof bits), "getentropy");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

}  // namespace pointserve::server
