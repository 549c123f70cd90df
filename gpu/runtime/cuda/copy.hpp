#pragma once

#include "gpu/runtime/cuda/handles.hpp"
#include "gpu/runtime/executor.hpp"
#include "gpu/runtime/program.hpp"

namespace pointserve::gpu::cuda {

// Starts copying pinned or shared bytes to the device. Copies in a row may overlap one another.
// With the GPU to itself a kernel is quicker; beside other lanes it would hold up their kernels.
void copy_in(std::span<const std::byte> bytes, std::byte* to, cudaStream_t stream, GpuTraits gpu,
             bool alone);

// Records the kernel that makes all of a request's copies. `copies` is device memory.
void copy_out(Program& program, const Executor::Copy* copies, uint32_t count);

}  // namespace pointserve::gpu::cuda
