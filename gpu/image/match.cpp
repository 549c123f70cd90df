#include "gpu/image/match.hpp"

#include <string>

#include "gpu/image/host/nearest_descriptors.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/runtime/error.hpp"

#ifdef __CUDACC__
#include "gpu/image/cuda/nearest_descriptors.cuh"
#endif

namespace pointserve::gpu {
namespace {

static_assert(kMaxDescriptors < 1U << Candidate::kIndexBits);

void check_sizes(uint64_t queries, uint64_t trains) {
  if (greater(queries, trains) <= kMaxDescriptors && queries * trains <= kMaxDescriptorPairs)
    return;
  throw LimitExceeded("matching " + std::to_string(queries) + " descriptors with " +
                      std::to_string(trains) + " is past the limit of " +
                      std::to_string(kMaxDescriptors) + " a side and " +
                      std::to_string(kMaxDescriptorPairs) + " pairs; split the request");
}

struct ClearCandidate {
  uint32_t* candidates;

  POINTSERVE_HD void operator()(uint32_t i) const { candidates[i] = Candidate::kNone; }
};

void find_nearest(Executor& executor, const NearestDescriptors& job) {
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::find_nearest(*executor.program(), job));
  host::find_nearest(job);
}

struct KeepMatch {
  const NearestTwo* of_query;
  const uint32_t* of_train;
  double ratio;  // 0 for no test.
  Match* matches;

  POINTSERVE_HD bool keep(uint32_t query) const {
    const auto [first, second] = of_query[query];
    if (first == Candidate::kNone) return false;
    const bool distinct = ratio == 0 || second == Candidate::kNone ||
                          Candidate::distance(first) < ratio * Candidate::distance(second);
    return distinct &&
           (of_train == nullptr || Candidate::index(of_train[Candidate::index(first)]) == query);
  }

  POINTSERVE_HD void emit(uint32_t query, uint32_t rank) const {
    const uint32_t nearest = of_query[query].first;
    matches[rank] = {query, Candidate::index(nearest), Candidate::distance(nearest)};
  }
};

}  // namespace

Matches match(Executor& executor, const Descriptors& query, const Descriptors& train,
              const MatchOptions& options) {
  if (options.ratio) {
    require_positive("ratio", *options.ratio);
    require_between("ratio", *options.ratio, 0, 1);
  }
  check_sizes(query.count.capacity(), train.count.capacity());

  auto* matches = executor.allocate<Match>(query.count.capacity());
  const Scratch scratch(executor);
  NearestDescriptors job{query, train, executor.allocate<NearestTwo>(query.count.capacity())};
  if (options.cross_check) {
    job.of_train = executor.allocate<uint32_t>(train.count.capacity());
    for_each(executor, train.count, ClearCandidate{job.of_train});
  }
  find_nearest(executor, job);
  const KeepMatch filter{job.of_query, job.of_train, options.ratio.value_or(0), matches};
  return {matches, select(executor, query.count, filter)};
}

}  // namespace pointserve::gpu
