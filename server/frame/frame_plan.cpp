#include "server/frame/frame_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "server/frame/convert.hpp"

namespace pointserve::server {
namespace {

// Holds an executor for one request.
class Session {
 public:
  Session(gpu::Executor& executor, gpu::Priority priority) : executor_(executor) {
    executor.begin(priority);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { executor_.end(); }

 private:
  gpu::Executor& executor_;
};

void add(const gpu::RunReport& run, FrameCost& cost) {
  cost.finished = Clock::now();
  cost.upload += Seconds(run.upload_seconds);
  cost.compute += Seconds(run.compute_seconds);
  cost.graph_misses += run.graph_miss ? 1 : 0;
  cost.used_reserve |= run.used_reserve;
}

const v1::Delivery& resident_delivery() {
  static const v1::Delivery delivery = [] {
    v1::Delivery resident;
    resident.set_mode(v1::DELIVERY_MODE_RESIDENT);
    return resident;
  }();
  return delivery;
}

}  // namespace

// A failed operation is kept: work that it gave the executor may still use its memory.
template <class Work>
void FramePlan::Step::attempt(Work work) {
  if (failed()) return;
  try {
    work();
  } catch (...) {
    result.clear_kind();
    describe(current_error(), *result.mutable_outcome());
  }
}

FramePlan::FramePlan(FrameRequest request, ResidentStore& store, const Models& models,
                     const gpu::OrbPattern& orb_pattern, const Maps& maps, Trackers& trackers)
    : request_(std::move(request)), inputs_(request_.attachments, request_.caller, store) {
  const Context context{inputs_,     regions_, request_.caller, store, models,
                        orb_pattern, maps,     trackers};
  for (const v1::Input& input : request_.frame.inputs()) declare(input, context);
  for (const v1::Operation& operation : request_.frame.operations()) declare(operation, context);
}

bool FramePlan::needs_lane() const {
  return !kept_.empty() || !std::ranges::all_of(steps_, &Step::failed);
}

FrameCost FramePlan::run(gpu::Executor& executor, gpu::Priority priority, Parcel& parcel) {
  FrameCost cost;
  const Session session(executor, priority);
  if (inputs_.gather(executor)) cost.gathered = Clock::now();
  inputs_.upload(executor);
  issue(executor);
  add(executor.finish(), cost);
  for (; issue_again(executor); ++cost.reruns) add(executor.finish(), cost);
  report(executor, parcel);
  return cost;
}

void FramePlan::declare(const v1::Input& input, const Context& context) {
  if (input.name().empty()) throw invalid("an input has no name; give each its own");
  within(fmt::format("input '{}'", input.name()), [&] {
    if (input.has_image()) {
      if (input.keep()) throw invalid("only a cloud can be kept");
      return inputs_.define(input.name(), {.image = &inputs_.image(input.image())});
    }
    if (!input.has_cloud()) throw invalid("it is empty, or of a kind this server does not know");
    const FrameCloud& cloud = inputs_.cloud(input.cloud());
    inputs_.define(input.name(), {.cloud = &cloud});
    if (input.keep()) {
      kept_.push_back({input.name(), cloud, context.cloud_outlet("keep", resident_delivery())});
    }
  });
}

void FramePlan::declare(const v1::Operation& operation, const Context& context) {
  static const FrameCloud kNeverComputed;
  static const FrameDescriptors kNeverDescribed;
  Step& step = steps_.emplace_back(Step{nullptr, *result_.add_results()});
  step.result.set_name(operation.name());
  step.attempt([&] { step.operation = make_operation(operation, context); });
  inputs_.define(operation.name(), step.failed() ? Named{&kNeverComputed, nullptr, &kNeverDescribed}
                                                 : Named{step.operation->output(), nullptr,
                                                         step.operation->descriptors()});
}

void FramePlan::issue(gpu::Executor& executor) {
  for (KeptInput& kept : kept_) kept.outlet.send(executor, kept.cloud.get(), kept.cloud.header);
  for (Step& step : steps_) step.attempt([&] { step.operation->issue(executor); });
}

bool FramePlan::issue_again(gpu::Executor& executor) {
  bool any = false;
  for (Step& step : steps_) {
    step.attempt([&] {
      step.unfinished = step.unfinished && step.operation->issue_again(executor);
      any |= step.unfinished;
    });
  }
  return any;
}

void FramePlan::report(const gpu::Executor& executor, Parcel& parcel) {
  for (KeptInput& kept : kept_) {
    v1::PointCloud cloud;
    kept.outlet.describe(executor, cloud, parcel);
    (*result_.mutable_handles())[kept.name] = cloud.buffer().handle();
  }
  for (Step& step : steps_) {
    step.attempt([&] { step.operation->report(executor, step.result, parcel); });
  }
}

}  // namespace pointserve::server
