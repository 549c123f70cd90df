#include "gpu/image/host/nearest_descriptors.hpp"

#include <algorithm>
#include <array>

#include "gpu/runtime/atomics.hpp"
#include "gpu/runtime/host/parallel.hpp"

namespace pointserve::gpu::host {
namespace {

// Train descriptors are taken in blocks that stay in the first-level cache.
constexpr uint32_t kBlock = 512;

// x86-64's baseline lacks an instruction that all its processors have had since 2008.
#ifdef __x86_64__
__attribute__((target("popcnt")))
#endif
void compare(const NearestDescriptors& job, uint32_t first_query, uint32_t last_query,
             uint32_t first_train, uint32_t trains) {
  std::array<uint32_t, kBlock> of_train;
  of_train.fill(Candidate::kNone);
  const Descriptor* train = job.train.items + first_train;
  for (uint32_t q = first_query; q < last_query; ++q) {
    const Descriptor query = job.query.items[q];
    NearestTwo nearest = job.of_query[q];
    for (uint32_t t = 0; t < trains; ++t) {
      const uint32_t distance = hamming_distance(query, train[t]);
      nearest.offer(Candidate::of(distance, first_train + t));
      of_train[t] = lesser(of_train[t], Candidate::of(distance, q));
    }
    job.of_query[q] = nearest;
  }
  if (job.of_train == nullptr) return;
  for (uint32_t t = 0; t < trains; ++t) atomic_min(job.of_train + first_train + t, of_train[t]);
}

}  // namespace

void find_nearest(const NearestDescriptors& job) {
  const uint32_t trains = job.train.count.get();
  parallel_ranges(job.query.count.get(), 64, [&](uint32_t begin, uint32_t end) {
    std::fill(job.of_query + begin, job.of_query + end, NearestTwo{});
    for (uint32_t first = 0; first < trains; first += kBlock) {
      compare(job, begin, end, first, lesser(kBlock, trains - first));
    }
  });
}

}  // namespace pointserve::gpu::host
