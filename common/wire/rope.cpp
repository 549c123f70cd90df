#include "common/wire/rope.hpp"

#include <algorithm>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace pointserve::wire {
namespace {

// Bulk bytes are bound for a GPU. Stores that pass the cache by need not fetch the lines that they
// fill, and leave nothing for the upload to wait for.
constexpr std::size_t kBulkBytes = std::size_t{256} << 10;

std::byte* copy_past_cache(Bytes piece, std::byte* to) {
#ifdef __SSE2__
  constexpr std::size_t kWord = sizeof(__m128i);
  const std::size_t head = std::min(piece.size(), -reinterpret_cast<std::uintptr_t>(to) % kWord);
  to = std::copy_n(piece.begin(), head, to);
  for (piece = piece.subspan(head); piece.size() >= kWord;
       piece = piece.subspan(kWord), to += kWord) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(piece.data())));
  }
#endif
  return std::copy_n(piece.data(), piece.size(), to);
}

}  // namespace

Rope::Rope(Bytes bytes, std::shared_ptr<const void> owner) : owner_(std::move(owner)) {
  append(bytes);
}

Rope::Rope(std::string bytes) {
  auto owned = std::make_shared<const std::string>(std::move(bytes));
  append(std::as_bytes(std::span(*owned)));
  owner_ = std::move(owned);
}

void Rope::append(Bytes piece) {
  if (piece.empty()) return;
  pieces_.push_back(piece);
  size_ += piece.size();
}

Rope Rope::part(std::size_t begin, std::size_t end) const {
  Rope part(Bytes(), owner_);
  for (const Bytes piece : pieces_) {
    const std::size_t first = std::min(begin, piece.size());
    const std::size_t last = std::min(end, piece.size());
    part.append(piece.subspan(first, last - first));
    begin -= first;
    end -= last;
  }
  return part;
}

void Rope::copy_to(void* destination) const {
  auto* next = static_cast<std::byte*>(destination);
  for (Bytes piece : pieces_) {
    next = size_ >= kBulkBytes ? copy_past_cache(piece, next)
                               : std::copy_n(piece.data(), piece.size(), next);
  }
#ifdef __SSE2__
  _mm_sfence();
#endif
}

std::string Rope::to_string() const {
  std::string text;
  text.reserve(size_);
  for (Bytes piece : pieces_)
    text.append(reinterpret_cast<const char*>(piece.data()), piece.size());
  return text;
}

Bytes Rope::join() {
  if (pieces_.size() > 1) *this = Rope(to_string());
  return pieces_.empty() ? Bytes() : pieces_.front();
}

}  // namespace pointserve::wire
