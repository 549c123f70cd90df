#pragma once

#include "gpu/runtime/program.hpp"

namespace pointserve::gpu::cuda {

inline constexpr uint32_t kWarp = 32;
inline constexpr uint32_t kAllLanes = 0xffffffff;

// From Hopper on, a kernel starts while the one before it still runs.
__device__ __forceinline__ void wait_for_kernel_before() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ __forceinline__ void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Every recorded kernel's first statement. It fetches the arguments while the kernel before ends.
template <class Arguments>
__device__ __forceinline__ Arguments enter(const Arguments* arguments) {
  const Arguments copy = *arguments;
  wait_for_kernel_before();
  let_next_kernel_start();
  return copy;
}

__device__ __forceinline__ uint32_t lane_id() {
  return threadIdx.x % kWarp;
}

__device__ __forceinline__ uint32_t thread_in_grid() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ uint32_t threads_in_grid() {
  return gridDim.x * blockDim.x;
}

__device__ __forceinline__ uint32_t warp_sum(uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kAllLanes, value);
#else
  for (uint32_t step = kWarp / 2; step > 0; step /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, step);
  }
  return value;
#endif
}

__device__ __forceinline__ uint32_t warp_min(uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kAllLanes, value);
#else
  for (uint32_t step = kWarp / 2; step > 0; step /= 2) {
    value = min(value, __shfl_xor_sync(kAllLanes, value, step));
  }
  return value;
#endif
}

}  // namespace pointserve::gpu::cuda
