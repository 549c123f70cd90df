#pragma once

#include "gpu/primitives/sort.hpp"

namespace pointserve::gpu {

// Items gathered by key. Groups are in ascending order of key, and a group's items in their own.
struct Groups : Sorted {
  const uint32_t* starts;  // Where in `order` each group starts.
  Count members;
  Count count;

  POINTSERVE_HD uint32_t begin(uint32_t group) const { return starts[group]; }
  POINTSERVE_HD uint32_t end(uint32_t group) const {
    return group + 1 < count.get() ? starts[group + 1] : members.get();
  }
};

// Only the `members` items with the lowest keys are grouped: give the others a key above them all.
Groups group_by_key(Executor& executor, Count items, const SortKeys& keys, Count members);

}  // namespace pointserve::gpu
