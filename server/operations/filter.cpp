#include <fmt/core.h>

#include "gpu/filters/chain.hpp"
#include "server/core/error.hpp"
#include "server/operations/operation.hpp"

namespace pointserve::server {
namespace {

gpu::Step to_step(const v1::PassThrough& step) {
  return gpu::PassThrough{.field = step.field(),
                          .min = step.has_min() ? step.min() : -gpu::kUnbounded,
                          .max = step.has_max() ? step.max() : gpu::kUnbounded,
                          .invert = step.invert()};
}

gpu::Step to_step(const v1::VoxelGrid& step) {
  return gpu::VoxelGrid{.leaf = step.leaf(), .min_points = step.min_points()};
}

gpu::Step to_step(const v1::Step& step) {
  switch (step.kind_case()) {
    case v1::Step::kPassThrough:
      return to_step(step.pass_through());
    case v1::Step::kVoxelGrid:
      return to_step(step.voxel_grid());
    case v1::Step::KIND_NOT_SET:
      break;
  }
  throw invalid("steps: one is empty, or of a kind that this server does not know");
}

const v1::CloudSource& only_input(const v1::FilterRequest& request) {
  if (request.inputs_size() == 1) return request.inputs(0).cloud();
  throw invalid(fmt::format("inputs has {} clouds; give exactly one", request.inputs_size()));
}

class Filter final : public Operation {
 public:
  Filter(const v1::FilterRequest& request, const Context& context)
      : request_(request),
        input_(context.cloud("inputs[0]", only_input(request))),
        outlet_(context.cloud_outlet("delivery", request.delivery())) {
    for (const v1::Step& step : request.steps()) steps_.push_back(to_step(step));
  }

  void issue(gpu::Executor& executor) override {
    gpu::Filtered filtered = gpu::filter(executor, input_.get(), steps_);
    outlet_.send(executor, filtered.cloud, input_.header);
    output_ = {filtered.cloud, input_.header};
    reports_ = std::move(filtered.reports);
  }

  void report(const gpu::Executor& executor, v1::OperationResult& result, Parcel& parcel) override {
    v1::FilterResponse& response = *result.mutable_filter();
    for (int i = 0; i < request_.steps_size(); ++i) {
      const gpu::StepReport counts = reports_[i](executor);
      v1::StepReport& step = *response.add_steps();
      const int kind = request_.steps(i).kind_case();
      step.set_step(v1::Step::descriptor()->FindFieldByNumber(kind)->name());
      step.set_points_in(counts.points_in);
      step.set_points_out(counts.points_out);
      step.set_non_finite(counts.non_finite);
    }
    outlet_.describe(executor, *response.mutable_cloud(), parcel);
  }

  const FrameCloud* output() const override { return &output_; }

 private:
  const v1::FilterRequest& request_;
  const FrameCloud& input_;
  CloudOutlet outlet_;
  std::vector<gpu::Step> steps_;
  FrameCloud output_;
  std::vector<gpu::Pending<gpu::StepReport>> reports_;
};

}  // namespace

std::unique_ptr<Operation> adapt(const v1::FilterRequest& request, const Context& context) {
  return std::make_unique<Filter>(request, context);
}

}  // namespace pointserve::server
