#include "server/frame/bulk_copy.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

namespace pointserve::server {
namespace {

constexpr std::size_t kSmallestPart = std::size_t{256} << 10;
// A copy with fewer is over before another thread has woken.
constexpr std::size_t kFewestParts = 4;
constexpr std::size_t kMostParts = 32;
// More were no quicker for a scan.
constexpr int kMostThreads = 4;

}  // namespace

void copy_in_parallel(const wire::Rope& from, std::byte* to) {
  const std::size_t parts = std::min(from.size() / kSmallestPart, kMostParts);
  if (parts < kFewestParts) return from.copy_to(to);
  // The caller's own, so that it never waits for a place in it.
  thread_local tbb::task_arena helpers(
      std::min(kMostThreads, tbb::this_task_arena::max_concurrency()));
  helpers.execute([&] {
    tbb::parallel_for(std::size_t{0}, parts, [&](std::size_t part) {
      const std::size_t begin = from.size() * part / parts;
      from.part(begin, from.size() * (part + 1) / parts).copy_to(to + begin);
    });
  });
}

}  // namespace pointserve::server
