#pragma once

#include <array>

#include "gpu/cloud/normal_columns.hpp"
#include "gpu/cloud/subset.hpp"
#include "gpu/filters/point_rules.hpp"

namespace pointserve::gpu {

// Copies the finite points that pass every rule to where the rules have moved them.
struct RulePass {
  static constexpr uint32_t kMaxRules = 10;

  // How many points were kept, were not finite, and failed each rule.
  static constexpr uint32_t kKept = 0;
  static constexpr uint32_t kNonFinite = 1;
  static constexpr uint32_t kFirstRule = 2;
  static constexpr uint32_t kVerdicts = kFirstRule + kMaxRules;
  using Tallies = std::array<uint32_t, kVerdicts>;

  PointCopier copy;
  const PointRule* rules;
  uint32_t rule_count;
  bool moves;
  NormalColumns normals;  // Present only if it moves.
};

// The pass for one point at a time, as cuda::select() takes it. `Real` is the type of x, y and z.
template <class Real>
struct PointByPoint : RulePass {
  POINTSERVE_HD PassingPoint<Real> load(uint32_t i) const {
    return {copy.rows.row(i), copy.rows.stored_as<Real>(i)};
  }

  POINTSERVE_HD uint32_t judge(PassingPoint<Real>& point) const {
    for (uint32_t r = 0; r < rule_count; ++r) {
      if (!passes(rules[r], point)) return kFirstRule + r;
    }
    return kKept;
  }

  POINTSERVE_HD uint32_t verdict(uint32_t i) const {
    PassingPoint<Real> point = load(i);
    return is_finite(point.position) ? judge(point) : kNonFinite;
  }

  // Moving a point again costs less than storing where it went.
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const {
    std::byte* row = copy(i, rank);
    if (!moves) return;
    PassingPoint<Real> point = load(i);
    if (normals.present) point.normal = normals.get(point.row);
    judge(point);
    copy.rows.store_as(row, point.position);
    if (normals.present && norm(point.normal) > 0) {
      normals.set(row, point.normal / norm(point.normal));
    }
  }
};

}  // namespace pointserve::gpu
