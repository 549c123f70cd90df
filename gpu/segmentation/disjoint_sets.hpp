#pragma once

#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

// Union-find for many threads at once. A parent is only ever lowered, so each set's root ends up
// its lowest member whatever the order of the unions.
struct DisjointSets {
  uint32_t* parents;  // Each starts as its own.

  POINTSERVE_HD uint32_t find(uint32_t member) const {
    for (uint32_t parent = atomic_load(parents + member); parent != member;) {
      const uint32_t grandparent = atomic_load(parents + parent);
      if (grandparent != parent) atomic_min(parents + member, grandparent);
      member = parent;
      parent = grandparent;
    }
    return member;
  }

  POINTSERVE_HD void unite(uint32_t a, uint32_t b) const {
    for (a = find(a), b = find(b); a != b; a = find(a), b = find(b)) {
      const uint32_t high = greater(a, b);
      if (atomic_compare_swap(parents + high, high, lesser(a, b))) return;
    }
  }
};

}  // namespace pointserve::gpu
