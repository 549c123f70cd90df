#include "gpu/registration/registration.hpp"

#include <fmt/core.h>

#include "server/core/error.hpp"
#include "server/operations/operation.hpp"

namespace pointserve::server {
namespace {

gpu::RegistrationOptions options_of(const v1::RegisterRequest& request) {
  if (!v1::RegistrationMethod_IsValid(request.method())) {
    throw invalid(fmt::format("method {} is not known to this server", int{request.method()}));
  }
  gpu::RegistrationOptions options;
  if (request.has_guess()) {
    const auto& matrix = request.guess().matrix();
    options.guess = gpu::pose_from_matrix(std::span(matrix.data(), matrix.size()), "guess");
  }
  if (request.has_leaf()) options.leaf = request.leaf();
  if (request.has_neighbors()) options.neighbors = request.neighbors();
  if (request.has_max_distance()) options.max_distance = request.max_distance();
  if (request.has_max_iterations()) options.max_iterations = request.max_iterations();
  return options;
}

void describe(const gpu::RegistrationResult& result, v1::RegisterResponse& response) {
  const std::array<double, 16> matrix = gpu::matrix_of(result.T_target_source);
  response.mutable_t_target_source()->mutable_matrix()->Add(matrix.begin(), matrix.end());
  response.set_converged(result.converged());
  response.set_accepted(result.accepted());
  response.set_stop_reason(static_cast<v1::StopReason>(result.stop_reason));
  response.set_iterations(result.iterations);
  response.set_inlier_fraction(result.inlier_fraction);
  response.set_inlier_rmse(result.inlier_rmse);
  response.set_degenerate(result.degenerate);
  response.mutable_information()->Add(result.information.begin(), result.information.end());
  response.set_source_points(result.source_points);
  response.set_target_points(result.target_points);
}

// The source or the target. A resident cloud's surface is built once, and then kept with it.
class Side {
 public:
  Side(const FrameCloud& input, ResidentStore& store) : input_(input), store_(store) {}

  const FrameCloud& input() const { return input_; }

  gpu::Scan& scan(const gpu::SurfaceOptions& options) {
    gpu::Scan& scan = scan_.emplace(gpu::Scan{input_.get()});
    if (!input_.resident) return scan;
    kept_ = input_.resident->surface(options);
    if (kept_) {
      scan.surface = kept_->surface;
    } else if (auto room =
                   store_.allot_beside(*input_.resident, gpu::surface_bytes(scan.cloud, options))) {
      scan.lasting_storage = storage_.emplace(*std::move(room)).part.bytes();
    }
    return scan;
  }

  // After finish().
  void keep_surface(const gpu::SurfaceOptions& options) {
    if (storage_) input_.resident->keep({options, *scan_->surface, *std::move(storage_)});
  }

 private:
  const FrameCloud& input_;
  ResidentStore& store_;
  std::optional<gpu::Scan> scan_;
  std::shared_ptr<const KeptSurface> kept_;
  std::optional<Storage> storage_;
};

class Registration final : public Operation {
 public:
  Registration(const v1::RegisterRequest& request, const Context& context)
      : options_(options_of(request)),
        source_(context.cloud("source", request.source()), context.store),
        target_(context.cloud("target", request.target()), context.store) {
    const v1::DeliveryMode mode = request.aligned().mode();
    if (mode != v1::DELIVERY_MODE_UNSPECIFIED && mode != v1::DELIVERY_MODE_NONE) {
      aligned_.emplace(context.cloud_outlet("aligned", request.aligned()));
    }
  }

  void issue(gpu::Executor& executor) override {
    gpu::Scan& target = target_.scan(options_.target_surface());
    gpu::Scan& source = source_.scan(options_.source_surface());
    const gpu::Registration registration = gpu::register_scans(executor, source, target, options_);
    result_ = registration.result;
    if (aligned_) {
      aligned_->send(executor,
                     gpu::aligned_cloud(executor, registration, source.cloud, target.cloud),
                     {target_.input().header.frame_id});
    }
  }

  void report(const gpu::Executor& executor, v1::OperationResult& result, Parcel& parcel) override {
    target_.keep_surface(options_.target_surface());
    source_.keep_surface(options_.source_surface());
    v1::RegisterResponse& response = *result.mutable_registration();
    describe(result_(executor), response);
    if (aligned_) aligned_->describe(executor, *response.mutable_aligned(), parcel);
  }

 private:
  gpu::RegistrationOptions options_;
  Side source_;
  Side target_;
  std::optional<CloudOutlet> aligned_;
  gpu::Pending<gpu::RegistrationResult> result_;
};

}  // namespace

std::unique_ptr<Operation> adapt(const v1::RegisterRequest& request, const Context& context) {
  return std::make_unique<Registration>(request, context);
}

}  // namespace pointserve::server
