#pragma once

#include <algorithm>
#include <vector>

#include "gpu/runtime/reserve.hpp"

namespace pointserve::gpu {

// A stack allocator for one request at a time: a warm block, then blocks borrowed from a reserve.
class Arena {
 public:
  struct Position {
    std::size_t block = 0;
    std::size_t offset = 0;
    std::size_t used = 0;

    auto operator<=>(const Position&) const = default;
  };

  Arena(Block warm, Reserve& reserve);

  std::byte* allocate(std::size_t bytes);

  // Rewinding frees everything allocated since `position`.
  Position position() const { return top_; }
  void rewind(Position position) { top_ = std::max(position, floor_); }

  // For work that may overlap what came before: nothing handed out so far, even if since freed,
  // is handed out again until the fence is lifted.
  void fence() { top_ = floor_ = furthest_; }
  void lift_fence() { floor_ = {}; }

  // Frees everything and returns what was borrowed.
  void reset();

  bool contains(const std::byte* address) const;
  bool has_borrowed() const { return blocks_.size() > 1; }
  // The most that was in use at once since the last reset.
  std::size_t peak_bytes() const { return peak_bytes_; }

 private:
  Reserve& reserve_;
  std::vector<Block> blocks_;
  Position floor_;
  Position top_;
  Position furthest_;
  std::size_t peak_bytes_ = 0;
};

}  // namespace pointserve::gpu
