#pragma once

#include "gpu/runtime/block.hpp"
#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

// Cuts arrays out of one block. Given no block it only measures, so one function can serve both to
// size a structure and to lay it out.
class Carver {
 public:
  explicit Carver(std::byte* block = nullptr) : block_(block) {}

  template <class T>
  T* take(size_t count) {
    std::byte* start = block_ != nullptr ? block_ + used_ : nullptr;
    used_ += round_up(count * sizeof(T), kAlignment);
    return reinterpret_cast<T*>(start);
  }

  size_t used() const { return used_; }

 private:
  std::byte* block_;
  size_t used_ = 0;
};

}  // namespace pointserve::gpu
