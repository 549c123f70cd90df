#pragma once

#include "gpu/runtime/count.hpp"
#include "gpu/runtime/cuda/kernel.cuh"

namespace pointserve::gpu::cuda {

template <class Body>
struct ForEach {
  static constexpr uint32_t kThreads = 256;

  Count count;
  Body body;
};

template <class Body>
__global__ void __launch_bounds__(ForEach<Body>::kThreads)
    for_each_kernel(const ForEach<Body>* arguments) {
  const ForEach<Body> job = enter(arguments);
  const uint32_t count = job.count.get();
  for (uint32_t i = thread_in_grid(); i < count; i += threads_in_grid()) job.body(i);
}

template <class Body>
void for_each(Program& program, Count count, const Body& body) {
  constexpr uint32_t kThreads = ForEach<Body>::kThreads;
  const size_t wanted = ceil_div(count.capacity(), kThreads);
  const uint32_t blocks = requires { Body::kSlow; } ? program.short_blocks_for(wanted, 4)
                                                    : program.blocks_for(wanted, 4);
  program.launch(for_each_kernel<Body>, {blocks, kThreads}, ForEach<Body>{count, body});
}

}  // namespace pointserve::gpu::cuda
