#pragma once

#include "gpu/filters/step.hpp"

namespace pointserve::gpu {

// Steps that wait to be run in one pass.
class PointwisePass {
 public:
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
