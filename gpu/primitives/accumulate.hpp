#pragma once

#include <array>
#include <bit>

#include "gpu/primitives/dispatch.hpp"
#include "gpu/primitives/host/loops.hpp"
#include "gpu/runtime/host/parallel.hpp"

#ifdef __CUDACC__
#include "gpu/primitives/cuda/accumulate.cuh"
#endif

namespace pointserve::gpu {

// reduce() for many sums at once, which a GPU can share out among a warp's lanes. Short runs are
// added in float32 and the runs in float64, in an order that depends on the count alone. `Summer`
// has
//   Sums<T>          a struct of nothing but Ts, which start at zero;
//   add(sums, i)     which adds one item to a Sums<float>;
//   finish(sums)     called once, with the Sums<double> of all, even if there were no items.
template <class Summer>
void accumulate(Executor& executor, Count count, const Summer& summer) {
  const Scratch scratch(executor);
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::accumulate(executor, count, summer));

  using Run = typename Summer::template Sums<float>;
  constexpr size_t kWidth = sizeof(Run) / sizeof(float);
  constexpr uint32_t kRunLength = 256;
  const uint32_t run_count = ceil_div(count.get(), kRunLength);
  auto* runs = executor.allocate<std::array<float, kWidth>>(run_count);
  host::parallel_chunks(count.get(), kRunLength, [&](uint32_t run, uint32_t begin, uint32_t end) {
    runs[run] = std::bit_cast<std::array<float, kWidth>>(host::fold<Run>(summer, begin, end));
  });
  std::array<double, kWidth> totals{};
  for (uint32_t run = 0; run < run_count; ++run) {
    for (size_t k = 0; k < kWidth; ++k) totals[k] += runs[run][k];
  }
  summer.finish(std::bit_cast<typename Summer::template Sums<double>>(totals));
}

}  // namespace pointserve::gpu
