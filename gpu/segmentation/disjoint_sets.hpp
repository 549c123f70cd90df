#pragma once

#include "gpu/runtime/atomics.hpp"
#include "gpu/segmentation/contended.hpp"

namespace pointserve::gpu {

// Union-find for many threads at once. Members go by scrambled names, and a parent's name is only
// ever lowered. So trees stay shallow even when each member is joined to the one before, and a
// set's root does not depend on the order of the unions.
class DisjointSets {
 public:
  explicit DisjointSets(uint32_t* parents) : parents_(parents) {}

  POINTSERVE_HD void make_alone(uint32_t member) const { parents_[member] = name_of(member); }

  // While unions go on, it may miss the latest.
  POINTSERVE_HD bool together(uint32_t a, uint32_t b) const {
    return find(name_of(a)) == find(name_of(b));
  }

  POINTSERVE_HD void unite(uint32_t first, uint32_t second) const {
    for (uint32_t a = find(name_of(first)), b = find(name_of(second)); a != b;) {
      const uint32_t high = greater(a, b);
      b = lesser(a, b);
      const uint32_t parent = atomic_compare_exchange(parent_of(high), high, b);
      if (parent == high) return;
      a = find(parent);
    }
  }

  // Once the unions are over.
  POINTSERVE_HD uint32_t root_of(uint32_t member) const { return member_of(find(name_of(member))); }

 private:
  static constexpr uint32_t kScramble = 0x9e3779b9;
  static constexpr uint32_t kUnscramble = 0x144cbc89;
  static_assert(kScramble * kUnscramble == 1);

  POINTSERVE_HD static uint32_t name_of(uint32_t member) { return member * kScramble; }
  POINTSERVE_HD static uint32_t member_of(uint32_t name) { return name * kUnscramble; }
  POINTSERVE_HD uint32_t* parent_of(uint32_t name) const { return parents_ + member_of(name); }

  POINTSERVE_HD uint32_t find(uint32_t name) const {
    for (uint32_t parent = recent_value(parent_of(name)); parent != name;) {
      const uint32_t grandparent = recent_value(parent_of(parent));
      if (grandparent != parent) atomic_min(parent_of(name), grandparent);
      name = parent;
      parent = grandparent;
    }
    return name;
  }

  uint32_t* parents_;
};

}  // namespace pointserve::gpu
