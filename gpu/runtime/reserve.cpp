#include "gpu/runtime/reserve.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "gpu/runtime/error.hpp"
#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

// Eight sizes for each doubling: similar requests share blocks and waste at most an eighth.
size_t size_class(size_t bytes) {
  return round_up(bytes, std::max(std::bit_floor(bytes) / 8, kMebibyte));
}

}  // namespace

Reserve::Reserve(Device& device, Memory kind, size_t capacity, std::string setting)
    : device_(device), kind_(kind), capacity_(capacity), setting_(std::move(setting)) {}

Block Reserve::borrow(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto block = std::make_shared<Block>(take(size_class(bytes)));
  borrowed_bytes_ += block->size();
  return {block->bytes(), [this, block](std::byte* /*data*/) {
            const std::scoped_lock returning(mutex_);
            const size_t size = block->size();
            borrowed_bytes_ -= size;
            idle_.emplace(size, std::move(*block));
          }};
}

size_t Reserve::borrowed_bytes() const {
  const std::scoped_lock lock(mutex_);
  return borrowed_bytes_;
}

Block Reserve::take(size_t bytes) {
  if (const auto fit = idle_.lower_bound(bytes); fit != idle_.end() && fit->first <= 2 * bytes) {
    return std::move(idle_.extract(fit).mapped());
  }
  if (bytes > capacity_ - borrowed_bytes_) {
    throw LimitExceeded(fmt::format(
        "the request needs another {} MiB of memory, but the reserve has {} of its {} MiB left; "
        "send less at once or raise {}",
        bytes / kMebibyte, (capacity_ - borrowed_bytes_) / kMebibyte, capacity_ / kMebibyte,
        setting_));
  }
  while (held_bytes_ + bytes > capacity_) {
    held_bytes_ -= idle_.begin()->first;
    idle_.erase(idle_.begin());
  }
  Block block = device_.allocate(kind_, bytes);
  held_bytes_ += bytes;
  return block;
}

}  // namespace pointserve::gpu
