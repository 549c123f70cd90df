#include "gpu/primitives/groups.hpp"

#include "gpu/primitives/select.hpp"

namespace pointserve::gpu {
namespace {

struct FirstOfGroup {
  Sorted sorted;
  uint32_t* starts;

  POINTSERVE_HD bool keep(uint32_t i) const { return i == 0 || !sorted.same_key(i - 1, i); }
  POINTSERVE_HD void emit(uint32_t i, uint32_t group) const { starts[group] = i; }
};

}  // namespace

Groups group_by_key(Executor& executor, Count items, const SortKeys& keys, Count members) {
  const Sorted sorted = sort_by_key(executor, items, keys);
  auto* starts = executor.allocate<uint32_t>(members.capacity());
  return {sorted, starts, members, select(executor, members, FirstOfGroup{sorted, starts})};
}

}  // namespace pointserve::gpu
