#include "gpu/primitives/sort.hpp"

#include <algorithm>
#include <utility>

#include "gpu/primitives/dispatch.hpp"
#include "gpu/primitives/radix_plan.hpp"
#include "gpu/runtime/host/parallel.hpp"

#ifdef __CUDACC__
#include "gpu/primitives/cuda/sort.cuh"
#endif

namespace pointserve::gpu {
namespace {

struct HostPass {
  static constexpr uint32_t kDigitBits = 11;
  static constexpr uint32_t kDigits = 1U << kDigitBits;

  uint32_t count;
  uint32_t chunk_size;
  uint32_t* table;  // For each chunk and digit: first how many, then where the next one goes.

  void operator()(const RadixPass& shared) const {
    host::parallel_chunks(count, chunk_size, [&](uint32_t chunk, uint32_t begin, uint32_t end) {
      const RadixPass pass = shared;
      uint32_t* counts = table + chunk * kDigits;
      std::fill_n(counts, pass.mask + 1, 0);
      for (uint32_t i = begin; i < end; ++i) ++counts[pass.digit(pass.key(i))];
    });
    const uint32_t chunks = ceil_div(count, chunk_size);
    uint32_t total = 0;
    for (uint32_t digit = 0; digit <= shared.mask; ++digit) {
      for (uint32_t chunk = 0; chunk < chunks; ++chunk) {
        total += std::exchange(table[chunk * kDigits + digit], total);
      }
    }
    host::parallel_chunks(count, chunk_size, [&](uint32_t chunk, uint32_t begin, uint32_t end) {
      const RadixPass pass = shared;
      uint32_t* next = table + chunk * kDigits;
      for (uint32_t i = begin; i < end; ++i) {
        const uint32_t key = pass.key(i);
        const uint32_t to = next[pass.digit(key)]++;
        pass.to_keys[to] = key;
        pass.to_items[to] = pass.item(i);
      }
    });
  }
};

void sort(Executor& executor, Count count, const RadixPlan& plan) {
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::sort(executor, count, plan));
  constexpr uint32_t kMostChunks = 64;
  const uint32_t chunk_size = greater(ceil_div(count.get(), kMostChunks), 16384U);
  const HostPass run{count.get(), chunk_size,
                     executor.allocate<uint32_t>(kMostChunks * HostPass::kDigits)};
  plan.for_each_pass(HostPass::kDigitBits, run);
}

void sort_into(Executor& executor, Count count, const SortKeys& keys, uint32_t* order,
               uint32_t* top_words) {
  const Scratch scratch(executor);
  const auto buffer = [&] { return executor.allocate<uint32_t>(count.capacity()); };
  sort(executor, count, {keys, order, buffer(), top_words, buffer()});
}

}  // namespace

Sorted sort_by_key(Executor& executor, Count count, const SortKeys& keys) {
  auto* order = executor.allocate<uint32_t>(count.capacity());
  auto* top_words = executor.allocate<uint32_t>(count.capacity());
  sort_into(executor, count, keys, order, top_words);
  return {keys, order, top_words};
}

const uint32_t* sorted_order(Executor& executor, Count count, const SortKeys& keys) {
  auto* order = executor.allocate<uint32_t>(count.capacity());
  const Scratch scratch(executor);
  sort_into(executor, count, keys, order, executor.allocate<uint32_t>(count.capacity()));
  return order;
}

}  // namespace pointserve::gpu
