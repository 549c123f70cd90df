#pragma once

#include <cstdint>
#include <optional>

// What the owner of a device asks of it, as opposed to what requests do.
namespace pointserve::gpu {

class Device;

struct GpuMemory {
  std::uint64_t total_bytes;
  std::uint64_t free_bytes;
  // It is the host's own memory, as on a Jetson.
  bool integrated;
};

// Nothing for the CPU.
std::optional<GpuMemory> gpu_memory(const Device& device);

// Throws DeviceFailure if the GPU's context is poisoned. It launches nothing, and waits for
// nothing.
void check_health(const Device& device);

}  // namespace pointserve::gpu
