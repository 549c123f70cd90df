#include "gpu/runtime/cuda/copy_out.hpp"

#include "gpu/runtime/cuda/kernel.cuh"

namespace pointserve::gpu::cuda {
namespace {

// Returns the bytes copied: as many whole words as there are.
template <class Word>
__device__ size_t copy_words(const std::byte* from, std::byte* to, size_t bytes) {
  const size_t words = bytes / sizeof(Word);
  for (size_t i = thread_in_grid(); i < words; i += threads_in_grid()) {
    reinterpret_cast<Word*>(to)[i] = reinterpret_cast<const Word*>(from)[i];
  }
  return words * sizeof(Word);
}

struct Copies {
  const Executor::Copy* list;
};

// A kernel, because the copy engine would need the sizes on the host. Each row of blocks makes one.
__global__ void copy_kernel(const Copies* copies) {
  const Executor::Copy copy = enter(copies).list[blockIdx.y];
  const size_t bytes = copy.bytes();
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(copy.from) | reinterpret_cast<std::uintptr_t>(copy.to);
  const size_t done = addresses % sizeof(uint4) == 0 ? copy_words<uint4>(copy.from, copy.to, bytes)
                      : addresses % sizeof(uint32_t) == 0
                          ? copy_words<uint32_t>(copy.from, copy.to, bytes)
                          : 0;
  copy_words<std::byte>(copy.from + done, copy.to + done, bytes - done);
}

}  // namespace

void copy_out(Program& program, const Executor::Copy* copies, uint32_t count) {
  program.launch(copy_kernel, {.blocks = 64, .threads = 256, .block_rows = count}, Copies{copies});
}

}  // namespace pointserve::gpu::cuda
