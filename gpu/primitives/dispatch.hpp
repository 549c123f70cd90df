#pragma once

// A primitive is one function with a CUDA body and a host body. Where the build has CUDA, files
// that call primitives are compiled by nvcc and get both; elsewhere they get the host's alone.

#include "gpu/runtime/executor.hpp"

#if defined(POINTSERVE_HAS_CUDA) && !defined(__CUDACC__)
#error "This file calls primitives: list it under pointserve_kernel_sources() in CMakeLists.txt"
#endif

#ifdef __CUDACC__
#define POINTSERVE_RETURN_IF_CUDA(executor, call) \
  if ((executor).program() != nullptr) return call
#else
#define POINTSERVE_RETURN_IF_CUDA(executor, call) static_cast<void>(executor)
#endif
