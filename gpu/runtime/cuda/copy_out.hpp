#pragma once

#include "gpu/runtime/executor.hpp"
#include "gpu/runtime/program.hpp"

namespace pointserve::gpu::cuda {

// Records the kernel that makes all of a request's copies. `copies` is device memory.
void copy_out(Program& program, const Executor::Copy* copies, uint32_t count);

}  // namespace pointserve::gpu::cuda
