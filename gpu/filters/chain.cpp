#include "gpu/filters/chain.hpp"

#include "gpu/filters/pointwise.hpp"
#include "gpu/filters/voxel_grid.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

// Holds back point-wise steps until another kind of step, or the end, needs their output.
class Chain {
 public:
  Chain(Executor& executor, const Cloud& cloud) : executor_(executor), so_far_{cloud} {}

  template <class Kind>
  void operator()(const Kind& step) {
    if constexpr (requires { rule_for(so_far_.cloud, step); }) {
      if (rules_.size() == kMaxFusedRules) flush();
      rules_.push_back(rule_for(so_far_.cloud, step));
    } else {
      flush();
      append(apply(executor_, so_far_.cloud, step));
    }
  }

  Filtered finish() && {
    flush();
    return std::move(so_far_);
  }

 private:
  void flush() {
    if (!rules_.empty()) append(apply_rules(executor_, so_far_.cloud, rules_));
    rules_.clear();
  }

  void append(Filtered next) {
    so_far_.cloud = std::move(next.cloud);
    std::ranges::move(next.reports, std::back_inserter(so_far_.reports));
  }

  Executor& executor_;
  Filtered so_far_;
  std::vector<PointRule> rules_;
};

}  // namespace

Filtered filter(Executor& executor, const Cloud& cloud, std::span<const Step> steps) {
  require_between("the number of steps", static_cast<double>(steps.size()), 0, kMaxSteps);
  Chain chain(executor, cloud);
  for (size_t i = 0; i < steps.size(); ++i) {
    try {
      std::visit(chain, steps[i]);
    } catch (const InvalidArgument& error) {
      throw InvalidArgument("steps[" + std::to_string(i) + "]: " + error.what());
    }
  }
  return std::move(chain).finish();
}

}  // namespace pointserve::gpu
