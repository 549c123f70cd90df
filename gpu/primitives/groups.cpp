#include "gpu/primitives/groups.hpp"

#include "gpu/primitives/select.hpp"

namespace pointserve::gpu {
namespace {

struct FirstOfGroup {
  SortKeys keys;
  const uint32_t* order;
  uint32_t* starts;

  POINTSERVE_HD bool keep(uint32_t i) const {
    return i == 0 || !keys.equal(order[i - 1], order[i]);
  }
  POINTSERVE_HD void emit(uint32_t i, uint32_t group) const { starts[group] = i; }
};

}  // namespace

Groups group_by_key(Executor& executor, Count items, const SortKeys& keys, Count members) {
  const uint32_t* order = sorted_order(executor, items, keys);
  auto* starts = executor.allocate<uint32_t>(members.capacity());
  return {order, starts, members, select(executor, members, FirstOfGroup{keys, order, starts})};
}

}  // namespace pointserve::gpu
