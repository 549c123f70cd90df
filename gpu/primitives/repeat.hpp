#pragma once

#include "gpu/runtime/executor.hpp"
#include "gpu/runtime/program.hpp"

namespace pointserve::gpu {

// Runs the work that `body` issues, and again for as long as that leaves `*again` non-zero.
// On CUDA `body` is called once and the loop stays on the device, so every round must issue the
// same work. Loops do not nest.
template <class Body>
void repeat_while(Executor& executor, const uint32_t* again, const Body& body) {
  if (Program* program = executor.program()) {
    program->begin_loop();
    body();
    program->end_loop(again);
    return;
  }
  do {
    const Scratch scratch(executor);
    body();
  } while (*again != 0);
}

}  // namespace pointserve::gpu
