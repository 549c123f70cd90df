#include "gpu/filters/chain.hpp"

#include <algorithm>
#include <set>

#include "gpu/filters/pointwise.hpp"
#include "gpu/filters/voxel_grid.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

// Room for the longest rows that the steps can make.
size_t buffer_bytes(const Cloud& cloud, std::span<const Step> steps) {
  std::set<std::type_index> seen;
  size_t added = 0;
  for (const Step& step : steps) {
    if (step.added_bytes() > 0 && seen.insert(step.kind()).second) added += step.added_bytes();
  }
  return cloud.size.capacity() * (round_up(cloud.layout.stride(), 4) + added);
}

// Holds back point-wise steps until another kind of step, or the end, needs their output. The
// steps' outputs take turns in two buffers.
class Chain {
 public:
  Chain(Executor& executor, const Cloud& cloud, size_t buffer_bytes)
      : executor_(executor), so_far_{cloud}, buffer_bytes_(buffer_bytes) {}

  void add(const Step& step) {
    if (step.is_pointwise()) {
      if (!waiting_.takes(so_far_.cloud, step)) flush();
      waiting_.add_step(step.rules(executor_, so_far_.cloud));
    } else if (so_far_.cloud.finite || !waiting_.empty() || step.as<VoxelGrid>() != nullptr) {
      flush();
      append(step.run(executor_, next_input()));
    } else {
      drop_non_finite_then(step);
    }
  }

  // A point-wise pass never reads its output, so that may lie where a client can write. A GPU's
  // rows would cross the bus one by one, which is slower than the copy.
  Filtered finish(std::span<std::byte> destination) && {
    if (!waiting_.empty() && executor_.program() == nullptr && !destination.empty()) {
      so_far_.cloud.lineage.spare = destination;
      append(waiting_.run(executor_, so_far_.cloud));
    } else {
      flush();
    }
    return std::move(so_far_);
  }

 private:
  void drop_non_finite_then(const Step& step) {
    waiting_.add_step({});
    add(step);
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

Filtered filter(Executor& executor, const Cloud& cloud, std::span<const Step> steps,
                std::span<std::byte> destination) {
  require_between("the number of steps", static_cast<double>(steps.size()), 0, kMaxSteps);
  Chain chain(executor, cloud, buffer_bytes(cloud, steps));
  for (size_t i = 0; i < steps.size(); ++i) {
    try {
      chain.add(steps[i]);
    } catch (const InvalidArgument& error) {
      throw InvalidArgument("steps[" + std::to_string(i) + "]: " + error.what());
    }
  }
  return std::move(chain).finish(destination);
}

}  // namespace pointserve::gpu
