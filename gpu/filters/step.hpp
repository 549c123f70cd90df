#pragma once

#include <any>
#include <typeindex>

#include "gpu/cloud/cloud.hpp"
#include "gpu/filters/point_rules.hpp"
#include "gpu/math/rigid.hpp"

namespace pointserve::gpu {

struct StepReport {
  uint32_t points_in = 0;
  uint32_t points_out = 0;
  uint32_t non_finite = 0;
  uint32_t no_returns = 0;
  std::any detail;  // The step's own report, if it has one.
};

// A cloud after some steps, with a report for each. Reading one can still throw InvalidArgument,
// for a fault that only the points revealed.
struct Filtered {
  Cloud cloud;
  std::vector<Pending<StepReport>> reports;
};

// The result of one step that has only its sizes to report.
inline Filtered with_sizes(Count before, Cloud after) {
  const Count size = after.size;
  return {std::move(after), {[before, size](const Executor& done) {
            return StepReport{done.read(before), done.read(size)};
          }}};
}

using Rules = std::vector<PointRule>;

// A step of a filter chain: any struct of options for which one of these is declared.
//
//   Rules rules_for(Executor&, Cloud&, const Kind&)
//       For a step that treats each point by itself. It changes what the cloud says of itself to
//       what holds after the step.
//   Filtered apply(Executor&, const Cloud&, const Kind&)
//       For any other. Its cloud is finite.
//
// One that adds fields says how long they are in `kAddedBytes`. proto/pointserve/v1/steps.proto
// says what each step means.
template <class Kind>
concept PointwiseStep = requires(Executor& executor, Cloud& cloud, const Kind& step) {
  rules_for(executor, cloud, step);
};

template <class Kind>
concept CloudStep = requires(Executor& executor, const Cloud& cloud, const Kind& step) {
  { apply(executor, cloud, step) } -> std::same_as<Filtered>;
};

// Holds a step of any kind.
class Step {
 public:
  template <class Kind>
    requires PointwiseStep<Kind> || CloudStep<Kind>
  Step(Kind step) : options_(std::move(step)) {  // NOLINT(google-explicit-constructor)
    if constexpr (PointwiseStep<Kind>) {
      rules_ = [](Executor& executor, Cloud& cloud, const Step& own) {
        return rules_for(executor, cloud, *own.as<Kind>());
      };
    } else {
      run_ = [](Executor& executor, const Cloud& cloud, const Step& own) {
        return apply(executor, cloud, *own.as<Kind>());
      };
    }
    if constexpr (requires { Kind::kAddedBytes; }) added_bytes_ = Kind::kAddedBytes;
  }

  // Null if it is of another kind.
  template <class Kind>
  const Kind* as() const {
    return std::any_cast<Kind>(&options_);
  }

  std::type_index kind() const { return options_.type(); }
  size_t added_bytes() const { return added_bytes_; }

  bool is_pointwise() const { return rules_ != nullptr; }
  Rules rules(Executor& executor, Cloud& cloud) const { return rules_(executor, cloud, *this); }
  Filtered run(Executor& executor, const Cloud& cloud) const {
    return run_(executor, cloud, *this);
  }

 private:
  std::any options_;
  Rules (*rules_)(Executor&, Cloud&, const Step&) = nullptr;
  Filtered (*run_)(Executor&, const Cloud&, const Step&) = nullptr;
  size_t added_bytes_ = 0;
};

}  // namespace pointserve::gpu
