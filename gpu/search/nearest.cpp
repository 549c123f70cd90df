#include "gpu/search/nearest.hpp"

#include "gpu/primitives/dispatch.hpp"
#include "gpu/runtime/host/parallel.hpp"
#include "gpu/search/host/search.hpp"

#ifdef __CUDACC__
#include "gpu/search/cuda/nearest.cuh"
#endif

namespace pointserve::gpu {
namespace {

template <class Search>
void search_on_host(const Search& search) {
  host::parallel_ranges(search.queries.size(), 64,
                        [&](uint32_t begin, uint32_t end) { host::answer(search, begin, end); });
}

}  // namespace

void find_nearest(Executor& executor, const NearestSearch& search) {
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::find_nearest(*executor.program(), search));
  search_on_host(search);
}

void find_within(Executor& executor, const RadiusSearch& search) {
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::find_within(*executor.program(), search));
  search_on_host(search);
}

float squared_reach(double radius) {
  const auto rounded = static_cast<float>(radius * radius);
  return rounded > radius * radius ? std::nextafter(rounded, 0.0F) : rounded;
}

}  // namespace pointserve::gpu
