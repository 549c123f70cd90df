#pragma once

#include "gpu/filters/point_rules.hpp"
#include "gpu/filters/steps.hpp"

namespace pointserve::gpu {

// Each gives a step's rules, and changes what `cloud` says of itself to what holds after the step.
using Rules = std::vector<PointRule>;
Rules rules_for(Executor& executor, Cloud& cloud, const PassThrough& step);
Rules rules_for(Executor& executor, Cloud& cloud, const CropBox& step);
Rules rules_for(Executor& executor, Cloud& cloud, const Range& step);
Rules rules_for(Executor& executor, Cloud& cloud, const Transform& step);
Rules rules_for(Executor& executor, Cloud& cloud, const SensorPose& step);
Rules rules_for(Executor& executor, Cloud& cloud, const Deskew& step);

// Steps that wait to be run in one pass.
class PointwisePass {
 public:
  static constexpr size_t kMaxRules = 10;

  bool empty() const { return ends_.empty(); }
  // Whether this step can still join, before its rules are made.
  bool takes(const Cloud& cloud, const Step& step) const;
  void add_step(const Rules& rules);

  // Also drops points that are not finite, and counts them in the first step's report.
  Filtered run(Executor& executor, const Cloud& cloud) const;

 private:
  bool moves_points() const;

  Rules rules_;
  std::vector<size_t> ends_;  // Of each step's rules.
};

}  // namespace pointserve::gpu
