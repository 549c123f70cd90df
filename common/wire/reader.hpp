#pragma once

#include <algorithm>
#include <cstdint>

#include "common/wire/error.hpp"
#include "common/wire/rope.hpp"

namespace pointserve::wire {

// Reads a rope from front to back, and throws rather than pass its end.
class Reader {
 public:
  explicit Reader(const Rope& rope) : next_piece_(rope.pieces().data()), remaining_(rope.size()) {}

  bool done() const { return remaining_ == 0; }

  // Hands the next `size` bytes to `consume`, a piece at a time.
  template <class Consumer>
  void read(std::uint64_t size, Consumer consume) {
    if (size > remaining_) throw Error("the message is malformed: a field runs past its end");
    remaining_ -= size;
    while (size > 0) {
      if (piece_.empty()) piece_ = *next_piece_++;
      const std::size_t count = std::min<std::size_t>(size, piece_.size());
      consume(piece_.first(count));
      piece_ = piece_.subspan(count);
      size -= count;
    }
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      std::uint64_t byte = 0;
      read(1, [&](Bytes one) { byte = std::to_integer<std::uint64_t>(one[0]); });
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw Error("the message is malformed: a number is longer than ten bytes");
  }

  // Passes over a length and that many bytes, and returns a reader of those bytes alone.
  Reader delimited() {
    const std::uint64_t size = varint();
    Reader inner = *this;
    read(size, [](Bytes) {});
    inner.remaining_ = size;
    return inner;
  }

  std::size_t remaining() const { return remaining_; }

 private:
  Bytes piece_;
  const Bytes* next_piece_;
  std::size_t remaining_;
};

}  // namespace pointserve::wire
