#include "gpu/runtime/device.hpp"

#include <algorithm>

#include "gpu/runtime/error.hpp"
#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

Block Device::allocate(Memory kind, size_t bytes) {
  Block block = allocate_uncounted(kind, round_up(std::max<size_t>(bytes, 1), kAlignment));
  ++allocations_;
  return block;
}

Block Device::copy_of(std::span<const std::byte> bytes) {
  Block block = allocate(Memory::kDevice, bytes.size());
  write(block.data(), bytes);
  return block;
}

#ifndef POINTSERVE_HAS_CUDA
std::unique_ptr<Device> Device::cuda(int /*ordinal*/) {
  throw DeviceFailure("this build has no CUDA; install the CUDA toolkit and build again");
}

bool Device::cuda_present() {
  return false;
}
#endif

}  // namespace pointserve::gpu
