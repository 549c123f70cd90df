#include "common/io/lzf.hpp"

#include <cstdint>
#include <cstring>

namespace pointserve::io {
namespace {

// The longest literal run. Away from the ends this much is copied whatever the length, and the
// surplus is overwritten by what follows.
constexpr size_t kStride = 32;

void copy_match(char* to, size_t distance, size_t length, size_t room) {
  const char* from = to - distance;
  if (distance >= kStride && room >= length + kStride) {
    for (size_t i = 0; i < length; i += kStride) std::memcpy(to + i, from + i, kStride);
  } else {
    for (size_t i = 0; i < length; ++i) to[i] = from[i];  // it may repeat its own output
  }
}

}  // namespace

bool expand_lzf(std::string_view block, std::span<char> out) {
  size_t read = 0;
  size_t written = 0;
  const auto next = [&] { return size_t{static_cast<uint8_t>(block[read++])}; };
  while (read < block.size()) {
    const size_t control = next();
    const size_t left = block.size() - read;
    const size_t room = out.size() - written;
    char* to = out.data() + written;
    if (control < kStride) {
      const size_t length = control + 1;
      if (left >= kStride && room >= kStride) {
        std::memcpy(to, &block[read], kStride);
      } else if (left >= length && room >= length) {
        std::memcpy(to, &block[read], length);
      } else {
        return false;
      }
      read += length;
      written += length;
    } else {
      const bool is_long = control >> 5 == 7;
      if (left < (is_long ? 2 : 1)) return false;
      const size_t length = (control >> 5) + (is_long ? next() : 0) + 2;
      const size_t distance = ((control & 31) << 8) + next() + 1;
      if (length > room || distance > written) return false;
      copy_match(to, distance, length, room);
      written += length;
    }
  }
  return written == out.size();
}

}  // namespace pointserve::io
