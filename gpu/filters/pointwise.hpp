#pragma once

#include "gpu/filters/steps.hpp"

namespace pointserve::gpu {

// A step that judges each point by itself, as a value that one kernel interprets. So any run of
// such steps is one pass, and one graph serves them all.
struct PointRule {
  Column column;
  double min;
  double max;
  bool invert;
};

inline constexpr size_t kMaxFusedRules = 6;

PointRule rule_for(const Cloud& cloud, const PassThrough& step);

// Also drops points that are not finite, and counts them in the first rule's report.
Filtered apply_rules(Executor& executor, const Cloud& cloud, std::span<const PointRule> rules);

}  // namespace pointserve::gpu
