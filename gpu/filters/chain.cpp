#include "gpu/filters/chain.hpp"

#include <algorithm>

#include "gpu/filters/pointwise.hpp"
#include "gpu/filters/voxel_grid.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

// Room for the longest rows that the steps can make.
size_t buffer_bytes(const Cloud& cloud, std::span<const Step> steps) {
  const auto has = [steps]<class Kind>(const Kind& /*kind*/) {
    return std::ranges::any_of(steps,
                               [](const Step& step) { return std::holds_alternative<Kind>(step); });
  };
  const size_t added = (has(Normals{}) ? 16 : 0) + (has(Clusters{}) ? 4 : 0);
  return cloud.size.capacity() * (round_up(cloud.layout.stride(), 4) + added);
}

// Holds back point-wise steps until another kind of step, or the end, needs their output. The
// steps' outputs take turns in two buffers.
class Chain {
 public:
  Chain(Executor& executor, const Cloud& cloud, size_t buffer_bytes)
      : executor_(executor), so_far_{cloud}, buffer_bytes_(buffer_bytes) {}

  template <class Kind>
  void operator()(const Kind& step) {
    if constexpr (requires { rules_for(executor_, so_far_.cloud, step); }) {
      if (!waiting_.takes(so_far_.cloud, step)) flush();
      waiting_.add_step(rules_for(executor_, so_far_.cloud, step));
    } else if (so_far_.cloud.finite || !waiting_.empty() || std::is_same_v<Kind, VoxelGrid>) {
      flush();
      append(apply(executor_, next_input(), step));
    } else {
      drop_non_finite_then(step);
    }
  }

  Filtered finish() && {
    flush();
    return std::move(so_far_);
  }

 private:
  template <class Kind>
  void drop_non_finite_then(const Kind& step) {
    waiting_.add_step({});
    (*this)(step);
    std::vector<Pending<StepReport>>& reports = so_far_.reports;
    reports = {[dropping = reports[0], own = reports[1]](const Executor& done) {
      StepReport report = own(done);
      report.non_finite = dropping(done).non_finite;
      report.points_in += report.non_finite;
      return report;
    }};
  }

  void flush() {
    if (!waiting_.empty()) append(waiting_.run(executor_, next_input()));
    waiting_ = {};
  }

  const Cloud& next_input() {
    std::byte*& buffer = buffers_[passes_++ % 2];
    if (buffer == nullptr) buffer = executor_.allocate<std::byte>(buffer_bytes_);
    so_far_.cloud.lineage.spare = {buffer, buffer_bytes_};
    return so_far_.cloud;
  }

  void append(Filtered next) {
    so_far_.cloud = std::move(next.cloud);
    std::ranges::move(next.reports, std::back_inserter(so_far_.reports));
  }

  Executor& executor_;
  Filtered so_far_;
  PointwisePass waiting_;
  size_t buffer_bytes_;
  std::byte* buffers_[2] = {};
  size_t passes_ = 0;
};

}  // namespace

Filtered filter(Executor& executor, const Cloud& cloud, std::span<const Step> steps) {
  require_between("the number of steps", static_cast<double>(steps.size()), 0, kMaxSteps);
  Chain chain(executor, cloud, buffer_bytes(cloud, steps));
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
