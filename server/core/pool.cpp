#include "server/core/pool.hpp"

#include <algorithm>
#include <utility>

#include "gpu/runtime/portable.hpp"

namespace pointserve::server {

Pool::Part::Part(Part&& other) noexcept
    : pool_(other.pool_), bytes_(std::exchange(other.bytes_, {})) {}

void Pool::Part::shrink_to(std::size_t bytes) {
  const std::size_t kept = gpu::round_up(bytes, gpu::kAlignment);
  if (kept >= bytes_.size()) return;
  pool_.give_back(bytes_.subspan(kept));
  bytes_ = bytes_.first(kept);
}

Pool::Pool(gpu::Block block) : block_(std::move(block)), gaps_{{block_.data(), block_.size()}} {}

std::optional<Pool::Part> Pool::take(std::size_t bytes) {
  if (bytes > block_.size()) return std::nullopt;
  if (bytes == 0) return Part(*this, block_.bytes().first(0));
  bytes = gpu::round_up(bytes, gpu::kAlignment);

  const std::scoped_lock lock(mutex_);
  const auto gap = std::ranges::find_if(gaps_, [&](const auto& g) { return g.second >= bytes; });
  if (gap == gaps_.end()) return std::nullopt;
  const auto [start, size] = *gap;
  if (size > bytes) gaps_.emplace(start + bytes, size - bytes);
  gaps_.erase(gap);
  return Part(*this, {start, bytes});
}

void Pool::give_back(std::span<std::byte> bytes) {
  const std::scoped_lock lock(mutex_);
  const auto join_with_next = [this](auto gap) {
    const auto next = std::next(gap);
    if (next == gaps_.end() || gap->first + gap->second != next->first) return;
    gap->second += next->second;
    gaps_.erase(next);
  };
  const auto gap = gaps_.emplace(bytes.data(), bytes.size()).first;
  join_with_next(gap);
  if (gap != gaps_.begin()) join_with_next(std::prev(gap));
}

}  // namespace pointserve::server
