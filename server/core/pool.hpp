#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "gpu/runtime/block.hpp"

namespace pointserve::server {

// Hands out parts of one block, lowest address first, without ever touching its bytes. Thread-safe.
// It must outlive its parts.
class Pool {
 public:
  // Returns to the pool when destroyed.
  class Part {
   public:
    Part(Part&& other) noexcept;
    ~Part() { shrink_to(0); }

    // Aligned like any allocation, and a multiple of that long.
    std::span<std::byte> bytes() const { return bytes_; }
    void shrink_to(std::size_t bytes);

   private:
    friend class Pool;
    Part(Pool& pool, std::span<std::byte> bytes) : pool_(pool), bytes_(bytes) {}

    Pool& pool_;
    std::span<std::byte> bytes_;
  };

  explicit Pool(gpu::Block block);

  // Nothing if no gap is large enough.
  std::optional<Part> take(std::size_t bytes);

 private:
  void give_back(std::span<std::byte> bytes);

  gpu::Block block_;
  std::mutex mutex_;
  // From start to size. No two touch.
  std::map<std::byte*, std::size_t> gaps_;
};

}  // namespace pointserve::server
