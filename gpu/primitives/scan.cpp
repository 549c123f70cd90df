#include "gpu/primitives/scan.hpp"

#include "gpu/primitives/for_each.hpp"

namespace pointserve::gpu {
namespace {

constexpr uint32_t kChunk = 32;

struct Chunks {
  Count count;
  const uint32_t* values;

  // Calls `use(i, sum before i)` through a chunk, and returns the sum after it.
  template <class Use>
  POINTSERVE_HD uint32_t add_up(uint32_t chunk, uint32_t sum, const Use& use) const {
    const uint32_t size = count.get();
    uint32_t own[kChunk];
    POINTSERVE_UNROLL
    for (uint32_t k = 0; k < kChunk; ++k)
      own[k] = chunk * kChunk + k < size ? values[chunk * kChunk + k] : 0;
    POINTSERVE_UNROLL
    for (uint32_t k = 0; k < kChunk; ++k) {
      if (chunk * kChunk + k <= size) use(chunk * kChunk + k, sum);
      sum += lesser(own[k], ~sum);
    }
    return sum;
  }
};

struct SumChunk : Chunks {
  uint32_t* totals;

  POINTSERVE_HD void operator()(uint32_t chunk) const {
    totals[chunk] = add_up(chunk, 0, [](uint32_t, uint32_t) {});
  }
};

struct ScanChunk : Chunks {
  const uint32_t* starts;  // Null if there is one chunk.
  uint32_t* sums;

  POINTSERVE_HD void operator()(uint32_t chunk) const {
    add_up(chunk, starts != nullptr ? starts[chunk] : 0,
           [this](uint32_t i, uint32_t sum) { sums[i] = sum; });
  }
};

}  // namespace

const uint32_t* running_sums(Executor& executor, Count count, const uint32_t* values) {
  auto* sums = executor.allocate<uint32_t>(size_t{count.capacity()} + 1);
  const Scratch scratch(executor);
  const Count chunks(count.capacity() / kChunk + 1);
  const uint32_t* starts = nullptr;
  if (chunks.capacity() > 1) {
    auto* totals = executor.allocate<uint32_t>(chunks.capacity());
    for_each(executor, chunks, SumChunk{{count, values}, totals});
    starts = running_sums(executor, chunks, totals);
  }
  for_each(executor, chunks, ScanChunk{{count, values}, starts, sums});
  return sums;
}

}  // namespace pointserve::gpu
