#include "gpu/cloud/convert.hpp"
#include "gpu/filters/chain.hpp"
#include "gpu/filters/merge.hpp"
#include "gpu/filters/point_steps.hpp"
#include "gpu/runtime/error.hpp"
#include "server/frame/convert.hpp"
#include "server/operations/operation.hpp"
#include "server/operations/steps.hpp"

namespace pointserve::server {
namespace {

constexpr double kDefaultMaxSkew = 0.2;

// A list of steps, and a sensor's pose if there is one.
class Chain {
 public:
  explicit Chain(const Steps& steps, const v1::Pose* pose = nullptr)
      : messages_(steps), steps_(to_steps(steps)) {
    if (pose != nullptr) steps_.emplace_back(gpu::SensorPose{to_pose(*pose, "pose")});
  }

  gpu::Cloud issue(gpu::Executor& executor, const gpu::Cloud& cloud,
                   std::span<std::byte> destination = {}) {
    gpu::Filtered filtered = gpu::filter(executor, cloud, steps_, destination);
    reports_ = std::move(filtered.reports);
    return std::move(filtered.cloud);
  }

  void report(const gpu::Executor& executor,
              google::protobuf::RepeatedPtrField<v1::StepReport>& to) const {
    for (int i = 0; std::cmp_less(i, reports_.size()); ++i) {
      v1::StepReport& report = *to.Add();
      report.set_step(
          i < messages_.size()
              ? v1::Step::descriptor()->FindFieldByNumber(messages_[i].kind_case())->name()
              : "pose");
      describe(reports_[i](executor), report);
    }
  }

 private:
  const Steps& messages_;
  std::vector<gpu::Step> steps_;
  std::vector<gpu::Pending<gpu::StepReport>> reports_;
};

struct Sensor {
  std::string name;
  const FrameCloud& input;
  Chain chain;
};

class Filter final : public Operation {
 public:
  Filter(const v1::FilterRequest& request, const Context& context)
      : request_(request),
        inputs_(context.inputs),
        common_(request.steps()),
        outlet_(context.cloud_outlet("delivery", request.delivery())) {
    gpu::require_between("the number of inputs", request.inputs_size(), 1, gpu::kMaxMergedClouds);
    for (const v1::FilterInput& input : request.inputs()) {
      const std::string name = "inputs[" + std::to_string(sensors_.size()) + "]";
      const v1::Pose* pose = input.has_pose() ? &input.pose() : nullptr;
      sensors_.push_back({name, context.cloud(name.c_str(), input.cloud()),
                          within(name, [&] { return Chain(input.steps(), pose); })});
    }
    if (is_wanted(request.indices()))
      indices_.emplace(context.outlet("indices", request.indices()));
  }

  void issue(gpu::Executor& executor) override {
    const bool only_sent = request_.fields().empty() && !inputs_.is_read(output_);
    gpu::Cloud cloud = common_.issue(executor, merge_sensors(executor),
                                     only_sent ? outlet_.destination() : std::span<std::byte>());
    if (indices_)
      indices_->send(executor,
                     {{gpu::input_indices(executor, cloud), cloud.size, sizeof(std::uint32_t)}});
    if (!request_.fields().empty()) {
      const std::vector<std::string> names(request_.fields().begin(), request_.fields().end());
      cloud = gpu::select_fields(executor, cloud, names);
    }
    outlet_.send(executor, cloud, header());
    output_ = {std::move(cloud), header()};
  }

  void report(const gpu::Executor& executor, v1::OperationResult& result, Parcel& parcel) override {
    v1::FilterResponse& response = *result.mutable_filter();
    for (const Sensor& sensor : sensors_)
      sensor.chain.report(executor, *response.add_inputs()->mutable_steps());
    common_.report(executor, *response.mutable_steps());
    if (indices_)
      indices_->describe_list(executor, 0, v1::SCALAR_TYPE_UINT32, *response.mutable_indices(),
                              parcel);
    outlet_.describe(executor, *response.mutable_cloud(), parcel);
  }

  const FrameCloud* output() const override { return &output_; }

 private:
  gpu::Cloud merge_sensors(gpu::Executor& executor) {
    std::vector<gpu::MergeInput> parts;
    for (Sensor& sensor : sensors_) {
      gpu::Cloud cloud = sensor.input.get();
      cloud.lineage.tracks_input_index = indices_.has_value();
      cloud.lineage.input_index = nullptr;
      parts.push_back(
          {within(sensor.name, [&] { return sensor.chain.issue(executor, cloud); }), cloud.size});
    }
    if (parts.size() == 1) return std::move(parts[0].cloud);
    return gpu::merge(executor, parts,
                      request_.has_max_skew() ? request_.max_skew() : kDefaultMaxSkew);
  }

  // An input that has no pose is in the common frame already, and so names it.
  CloudHeader header() const {
    for (int i = 0; i < request_.inputs_size(); ++i) {
      if (!request_.inputs(i).has_pose()) return sensors_[i].input.header;
    }
    return {};
  }

  const v1::FilterRequest& request_;
  const Inputs& inputs_;
  std::vector<Sensor> sensors_;
  Chain common_;
  CloudOutlet outlet_;
  std::optional<Outlet> indices_;
  FrameCloud output_;
};

}  // namespace

std::unique_ptr<Operation> adapt(const v1::FilterRequest& request, const Context& context) {
  return std::make_unique<Filter>(request, context);
}

}  // namespace pointserve::server
