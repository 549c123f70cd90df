#pragma once

#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

// How many items there are. Operations size buffers by the capacity; only kernels see the value.
class Count {
 public:
  // The most items that any primitive takes.
  static constexpr size_t kLimit = size_t{1} << 31;

  Count() = default;

  // A number that the host knows.
  explicit Count(size_t known) : Count(nullptr, known) {}

  // A number that a kernel writes to `value`, and that is at most `capacity`.
  Count(const uint32_t* value, size_t capacity) : value_(value), capacity_(checked(capacity)) {}

  POINTSERVE_HD uint32_t capacity() const { return capacity_; }

  // For kernels. After the wait, the host uses Executor::read.
  POINTSERVE_HD uint32_t get() const {
    return value_ != nullptr ? lesser(*value_ * factor_, capacity_) : capacity_;
  }

  // `factor` items for each of these.
  Count times(uint32_t factor) const {
    Count product = *this;
    product.capacity_ = checked(size_t{capacity_} * factor);
    product.factor_ *= factor;
    return product;
  }

  // These, or as many as fit. Whoever limits a count must check the original for overflow.
  Count limited_to(size_t capacity) const {
    Count limited = *this;
    limited.capacity_ = static_cast<uint32_t>(lesser<size_t>(capacity, capacity_));
    return limited;
  }

 private:
  friend class Executor;

  static uint32_t checked(size_t capacity);

  const uint32_t* value_ = nullptr;
  uint32_t capacity_ = 0;
  uint32_t factor_ = 1;
};

}  // namespace pointserve::gpu
