#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "gpu/runtime/block.hpp"

namespace pointserve::gpu {

class Executor;
struct LaneMemory;

struct GpuMemory {
  std::uint64_t total_bytes;
  std::uint64_t free_bytes;
  // It is the host's own memory, as on a Jetson.
  bool integrated;
};

// A GPU, or the CPU standing in for one. Thread-safe. It must outlive all that it makes.
class Device {
 public:
  static std::unique_ptr<Device> cpu();
  // Throws DeviceFailure, with the reason, if that GPU cannot be used.
  static std::unique_ptr<Device> cuda(int ordinal = 0);
  // False if the build has no CUDA or the machine has no GPU; a GPU that is broken counts.
  static bool cuda_present();

  virtual ~Device() = default;

  // "cpu", or "cuda:N" and the GPU's name.
  virtual std::string name() const = 0;
  virtual bool is_cuda() const = 0;
  // Nothing for the CPU.
  virtual std::optional<GpuMemory> gpu_memory() const { return std::nullopt; }
  // Throws DeviceFailure if the GPU's context is poisoned. It launches and waits for nothing.
  virtual void check_health() const {}

  // Slow, and counted. Throws LimitExceeded if the memory is not there.
  Block allocate(Memory kind, std::size_t bytes);
  std::uint64_t allocations() const { return allocations_; }

  // A device copy of `bytes`, for what lasts longer than a request.
  Block copy_of(std::span<const std::byte> bytes);

  // Lets executors upload from `host` and write to it while the returned block lives. The block
  // holds the address at which kernels see that memory.
  virtual Block share(std::span<std::byte> host) = 0;

  // One lane's executor, with its memory allocated.
  virtual std::unique_ptr<Executor> make_executor(const LaneMemory& memory) = 0;

  // Returns when the graph of every request run so far is built.
  virtual void wait_for_graphs() {}

 private:
  virtual Block allocate_uncounted(Memory kind, std::size_t bytes) = 0;
  virtual void write(std::byte* destination, std::span<const std::byte> bytes) = 0;

  std::atomic<std::uint64_t> allocations_ = 0;
};

}  // namespace pointserve::gpu
