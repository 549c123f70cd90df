#include "gpu/runtime/cuda/copy.hpp"

#include "gpu/runtime/cuda/kernel.cuh"
#include "gpu/runtime/cuda/player.hpp"

namespace pointserve::gpu::cuda {
namespace {

constexpr uint32_t kThreads = 256;

// Beyond this the switch to the copy engine and back, about 10 us, matters less than leaving the
// multiprocessors to other lanes.
constexpr size_t kMostPulledBytes = size_t{4} << 20;

// Returns the bytes copied: as many whole words as there are.
template <class Word>
__device__ size_t copy_words(const std::byte* from, std::byte* to, size_t bytes) {
  const size_t words = bytes / sizeof(Word);
  for (size_t i = thread_in_grid(); i < words; i += threads_in_grid()) {
    reinterpret_cast<Word*>(to)[i] = reinterpret_cast<const Word*>(from)[i];
  }
  return words * sizeof(Word);
}

template <class Word>
POINTSERVE_HD bool are_aligned(const std::byte* from, const std::byte* to) {
  return (reinterpret_cast<std::uintptr_t>(from) | reinterpret_cast<std::uintptr_t>(to)) %
             sizeof(Word) ==
         0;
}

__device__ void copy_bytes(const std::byte* from, std::byte* to, size_t bytes) {
  const size_t done = are_aligned<uint4>(from, to)      ? copy_words<uint4>(from, to, bytes)
                      : are_aligned<uint32_t>(from, to) ? copy_words<uint32_t>(from, to, bytes)
                                                        : 0;
  copy_words<std::byte>(from + done, to + done, bytes - done);
}

// It needs nothing of the copy before it, but must not end first, as the last stands for all.
__global__ void pull_kernel(const std::byte* from, std::byte* to, size_t bytes) {
  let_next_kernel_start();
  copy_bytes(from, to, bytes);
  wait_for_kernel_before();
}

struct Copies {
  const Executor::Copy* list;
};

// A kernel, because the copy engine would need the sizes on the host. Each row of blocks makes one.
__global__ void copy_kernel(const Copies* copies) {
  const Executor::Copy copy = enter(copies).list[blockIdx.y];
  copy_bytes(copy.from, copy.to, copy.bytes());
}

}  // namespace

void copy_in(std::span<const std::byte> bytes, std::byte* to, cudaStream_t stream, GpuTraits gpu,
             bool alone) {
  size_t size = bytes.size();
  if (size == 0) return;
  if (!alone || size > kMostPulledBytes || !are_aligned<uint4>(bytes.data(), to)) {
    check(cudaMemcpyAsync(to, bytes.data(), size, cudaMemcpyHostToDevice, stream), "upload");
    return;
  }
  void* from = nullptr;
  check(cudaHostGetDevicePointer(&from, const_cast<std::byte*>(bytes.data()), 0), "upload");
  const auto wanted = static_cast<uint32_t>(ceil_div(size, kThreads * sizeof(uint4)));
  void* parameters[] = {&from, &to, &size};
  start_kernel(reinterpret_cast<const void*>(pull_kernel),
               {lesser(wanted, gpu.multiprocessors), kThreads}, parameters, stream,
               gpu.overlaps_launches);
}

void copy_out(Program& program, const Executor::Copy* copies, uint32_t count) {
  program.launch(copy_kernel, {.blocks = 64, .threads = kThreads, .block_rows = count},
                 Copies{copies});
}

}  // namespace pointserve::gpu::cuda
