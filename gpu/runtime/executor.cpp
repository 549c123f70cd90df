#include "gpu/runtime/executor.hpp"

#include <algorithm>

#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {

Executor::Executor(Device& device, const LaneMemory& memory)
    : arena_(device.allocate(Memory::kDevice, memory.device_bytes), memory.device_reserve),
      staging_(device.allocate(Memory::kStaging, memory.staging_bytes), memory.staging_reserve) {}

void Executor::end() noexcept {
  arena_.reset();
  staging_.reset();
  variables_.used = 0;
  copies_.clear();
}

void Executor::copy_out(const void* items, Count count, size_t item_bytes,
                        std::span<std::byte> to) {
  copies_.push_back(
      {static_cast<const std::byte*>(items), count, item_bytes, to.data(), to.size()});
}

std::span<const std::byte> Executor::download(const void* items, Count count, size_t item_bytes) {
  const std::span<std::byte> staged = stage(count.capacity() * item_bytes);
  copy_out(items, count, item_bytes, staged);
  return staged;
}

RunReport Executor::memory_report() const {
  return {.used_reserve = arena_.has_borrowed() || staging_.has_borrowed(),
          .device_bytes = arena_.peak_bytes()};
}

std::byte* Executor::place(std::span<const std::byte> initial) {
  const size_t offset = variables_.used;
  if (initial.size() > kVariableBytes - offset) {
    throw LimitExceeded("the frame has more steps and fields than one launch can carry; split it");
  }
  std::copy_n(initial.data(), initial.size(), variables_.host + offset);
  variables_.used += round_up(initial.size(), kVariableAlignment);
  return variables_.device + offset;
}

}  // namespace pointserve::gpu
