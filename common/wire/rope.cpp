#include "common/wire/rope.hpp"

#include <algorithm>

namespace pointserve::wire {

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

void Rope::copy_to(void* destination) const {
  auto* next = static_cast<std::byte*>(destination);
  for (Bytes piece : pieces_) next = std::copy(piece.begin(), piece.end(), next);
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
