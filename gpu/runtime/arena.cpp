#include "gpu/runtime/arena.hpp"

#include <algorithm>

#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {
namespace {

// Small allocations that follow a large one share a borrowed block.
constexpr size_t kSmallestLoan = size_t{16} << 20;

}  // namespace

Arena::Arena(Block warm, Reserve& reserve) : reserve_(reserve) {
  blocks_.push_back(std::move(warm));
}

std::byte* Arena::allocate(size_t bytes) {
  bytes = round_up(bytes, kAlignment);
  Position at = top_;
  while (bytes > blocks_[at.block].size() - at.offset) {
    at = {at.block + 1, 0};
    if (at.block == blocks_.size()) {
      blocks_.push_back(reserve_.borrow(std::max(bytes, kSmallestLoan)));
    }
  }
  top_ = {at.block, at.offset + bytes, top_.used + bytes};
  furthest_ = std::max(furthest_, top_);
  peak_bytes_ = std::max(peak_bytes_, top_.used);
  return blocks_[at.block].data() + at.offset;
}

void Arena::reset() {
  blocks_.resize(1);
  floor_ = top_ = furthest_ = {};
  peak_bytes_ = 0;
}

bool Arena::contains(const std::byte* address) const {
  return std::ranges::any_of(blocks_, [address](const Block& block) {
    return std::less_equal<>()(block.data(), address) &&
           std::less<>()(address, block.data() + block.size());
  });
}

}  // namespace pointserve::gpu
