#include "gpu/search/nearest.hpp"

#include <algorithm>

#include "gpu/primitives/dispatch.hpp"
#include "gpu/runtime/host/parallel.hpp"
#include "gpu/search/host/walk.hpp"

#ifdef __CUDACC__
#include "gpu/search/cuda/nearest.cuh"
#endif

namespace pointserve::gpu {
namespace {

// The k nearest so far, in order.
struct SortedList {
  std::span<Neighbor> best;

  Neighbor bound() const { return best.back(); }

  void offer(Neighbor candidate) const {
    size_t place = best.size() - 1;
    for (; place > 0 && candidate < best[place - 1]; --place) best[place] = best[place - 1];
    best[place] = candidate;
  }
};

}  // namespace

void find_nearest(Executor& executor, const NearestSearch& search) {
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::find_nearest(*executor.program(), search));
  host::parallel_ranges(search.queries.count.get(), 64, [&](uint32_t begin, uint32_t end) {
    std::vector<Neighbor> best(search.k);
    SortedList list{best};
    for (uint32_t i = begin; i < end; ++i) {
      std::ranges::fill(best, Neighbor::none_within(search.max_squared_distance));
      host::walk(search.tree, search.queries[i], list);
      std::ranges::transform(best, search.indices + size_t{i} * search.k, &Neighbor::index);
    }
  });
}

}  // namespace pointserve::gpu
