#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

namespace pointserve::gpu {

// Every allocation starts at a multiple of this.
inline constexpr std::size_t kAlignment = 256;

enum class Memory {
  kDevice,   // Only kernels may touch it.
  kStaging,  // Pinned: the host and kernels reach it at the same address.
};

// Uninitialised memory with one owner.
class Block {
 public:
  using Release = std::function<void(std::byte*)>;

  Block() = default;
  Block(std::span<std::byte> bytes, Release release)
      : data_(bytes.data(), std::move(release)), size_(bytes.size()) {}

  std::byte* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? size_ : 0; }
  std::span<std::byte> bytes() const { return {data(), size()}; }

 private:
  std::unique_ptr<std::byte, Release> data_;
  std::size_t size_ = 0;
};

}  // namespace pointserve::gpu
