#include <fmt/core.h>

#include <cstdlib>

#include "gpu/runtime/cuda/cuda_executor.hpp"

namespace pointserve::gpu {
namespace {

using cuda::check;

// The driver reads these once, as it starts. An operator's own values win.
void configure_driver() {
  setenv("CUDA_MODULE_LOADING", "EAGER", 0);       // No request pays for loading a kernel.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);  // Lanes do not queue behind one another.
}

cudaDeviceProp open(int ordinal) {
  configure_driver();
  const cudaError_t opened = cudaSetDevice(ordinal);
  if (opened == cudaErrorMemoryAllocation) {
    throw LimitExceeded("other processes leave the GPU too little memory even to start CUDA");
  }
  check(opened, "open the GPU");
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "describe the GPU");
  if (properties.major * 10 + properties.minor < 75) {
    throw DeviceFailure(fmt::format("{} has compute capability {}.{}; 7.5 or newer is needed",
                                    properties.name, properties.major, properties.minor));
  }
  return properties;
}

// Running out of memory is the request's failure, not the device's.
void check_memory(cudaError_t status, const char* kind, size_t bytes) {
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw LimitExceeded(fmt::format("there is no room for {} MiB more of {} memory",
                                    ceil_div(bytes, size_t{1} << 20), kind));
  }
  check(status, "allocate memory");
}

class CudaDevice final : public Device {
 public:
  CudaDevice(int ordinal, const cudaDeviceProp& properties)
      : ordinal_(ordinal),
        integrated_(properties.integrated != 0),
        name_(fmt::format("cuda:{} {}", ordinal, properties.name)),
        gpu_{static_cast<uint32_t>(properties.multiProcessorCount),
             cuda::compiled_architecture() >= 90},
        builder_(ordinal, gpu_) {}

  std::string name() const override { return name_; }
  bool is_cuda() const override { return true; }

  Block share(std::span<std::byte> host) override {
    select();
    // A driver may refuse to pin for reasons of its own, and the context is none the worse.
    if (const cudaError_t status =
            cudaHostRegister(host.data(), host.size(), cudaHostRegisterMapped);
        status != cudaSuccess) {
      cudaGetLastError();
      throw LimitExceeded(fmt::format("{} bytes of shared memory could not be pinned: {}",
                                      host.size(), cudaGetErrorString(status)));
    }
    void* mapped = nullptr;
    check(cudaHostGetDevicePointer(&mapped, host.data(), 0), "map shared memory");
    return {{static_cast<std::byte*>(mapped), host.size()}, [this, host](std::byte* /*mapped*/) {
              cudaSetDevice(ordinal_);
              cudaHostUnregister(host.data());
            }};
  }

  std::unique_ptr<Executor> make_executor(const LaneMemory& memory) override {
    select();
    return std::make_unique<cuda::CudaExecutor>(*this, memory, ordinal_, gpu_, builder_,
                                                lanes_in_flight_);
  }

  void wait_for_graphs() override { builder_.wait_until_idle(); }

  std::optional<GpuMemory> gpu_memory() const override {
    select();
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure its memory");
    return GpuMemory{total, free, integrated_};
  }

  // An error that poisons a context comes back from every later call, on any of its streams.
  void check_health() const override {
    select();
    const cudaError_t status = cudaStreamQuery(cudaStreamPerThread);
    if (status != cudaErrorNotReady) check(status, "stay usable");
  }

 private:
  void select() const { check(cudaSetDevice(ordinal_), "select the GPU"); }

  Block allocate_uncounted(Memory kind, size_t bytes) override {
    select();
    void* data = nullptr;
    if (kind == Memory::kDevice) {
      check_memory(cudaMalloc(&data, bytes), "GPU", bytes);
    } else {
      check_memory(cudaHostAlloc(&data, bytes, cudaHostAllocMapped), "pinned", bytes);
    }
    return {{static_cast<std::byte*>(data), bytes}, [this, kind](std::byte* owned) {
              cudaSetDevice(ordinal_);
              kind == Memory::kDevice ? cudaFree(owned) : cudaFreeHost(owned);
            }};
  }

  void write(std::byte* destination, std::span<const std::byte> bytes) override {
    check(cudaMemcpyAsync(destination, bytes.data(), bytes.size(), cudaMemcpyHostToDevice,
                          cudaStreamPerThread),
          "upload");
    check(cudaStreamSynchronize(cudaStreamPerThread), "upload");
  }

  int ordinal_;
  bool integrated_;
  std::string name_;
  GpuTraits gpu_;
  cuda::GraphBuilder builder_;
  std::atomic<int> lanes_in_flight_ = 0;
};

}  // namespace

std::unique_ptr<Device> Device::cuda(int ordinal) {
  return std::make_unique<CudaDevice>(ordinal, open(ordinal));
}

bool Device::cuda_present() {
  configure_driver();
  int driver = 0;
  int count = 0;
  cudaDriverGetVersion(&driver);
  return driver != 0 && cudaGetDeviceCount(&count) != cudaErrorNoDevice;
}

}  // namespace pointserve::gpu
