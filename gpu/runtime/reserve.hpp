#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "gpu/runtime/device.hpp"

namespace pointserve::gpu {

// A bounded supply of memory for requests that outgrow their lane's. Blocks that come back are
// kept for the next such request, so a run of large requests allocates only at first. Thread-safe.
class Reserve {
 public:
  // `setting` is what an operator changes to raise `capacity`; refusals name it.
  Reserve(Device& device, Memory kind, std::size_t capacity, std::string setting);

  // A block of at least `bytes`, which returns here when dropped. Throws LimitExceeded.
  Block borrow(std::size_t bytes);

  std::size_t capacity() const { return capacity_; }
  std::size_t borrowed_bytes() const;

 private:
  Block take(std::size_t bytes);

  Device& device_;
  Memory kind_;
  std::size_t capacity_;
  std::string setting_;

  mutable std::mutex mutex_;
  std::multimap<std::size_t, Block> idle_;
  std::size_t held_bytes_ = 0;
  std::size_t borrowed_bytes_ = 0;
};

}  // namespace pointserve::gpu
