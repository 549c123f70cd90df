#include "gpu/registration/registration.hpp"

#include "gpu/registration/projective.hpp"
#include "server/core/error.hpp"
#include "server/frame/convert.hpp"
#include "server/frame/enums.hpp"
#include "server/maps/maps.hpp"
#include "server/operations/operation.hpp"
#include "server/operations/registration_messages.hpp"

namespace pointserve::server {
namespace {

gpu::RegistrationOptions options_of(const v1::RegisterRequest& request, gpu::Method usual) {
  gpu::RegistrationOptions options{.method = usual, .fitness = request.fitness()};
  if (const int method = known("method", request.method()); method != 0) {
    options.method = static_cast<gpu::Method>(method);
  }
  if (const int kernel = known("kernel", request.kernel()); kernel != 0) {
    options.kernel = static_cast<gpu::RobustKernel::Kind>(kernel);
  }
  if (request.has_guess()) options.guess = to_pose(request.guess(), "guess");
  if (request.has_leaf()) options.leaf = request.leaf();
  if (request.has_neighbors()) options.neighbors = request.neighbors();
  if (request.has_max_distance()) options.max_distance = request.max_distance();
  if (request.has_resolution()) options.resolution = request.resolution();
  if (request.has_kernel_scale()) options.kernel_scale = request.kernel_scale();
  if (request.has_max_iterations()) options.max_iterations = request.max_iterations();
  if (request.has_tolerance()) options.tolerance = request.tolerance();
  if (request.has_min_overlap()) options.min_overlap = request.min_overlap();
  options.check();
  return options;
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

  gpu::DepthPyramid pyramid(gpu::Executor& executor, const char* field) const {
    const gpu::Camera& camera = input_.camera_for(field);
    return gpu::build_pyramid(executor, input_.get(), camera,
                              executor.allocate<std::byte>(gpu::pyramid_bytes(camera)));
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
      : source_(context.cloud("source", request.source()), context.store) {
    if (request.map().empty()) {
      target_.emplace(context.cloud("target", request.target()), context.store);
    } else if (request.has_target()) {
      throw invalid("both target and map are set; give one");
    } else {
      map_ = context.maps.find(request.map());
    }
    const bool depth = source_.input().camera && target_ && target_->input().camera;
    options_ = options_of(request, depth ? gpu::Method::kProjective : gpu::Method::kGicp);
    if (options_.method == gpu::Method::kProjective && map_) {
      throw invalid("the projective method needs a depth image as its target, not a map");
    }
    if (is_wanted(request.aligned())) {
      aligned_.emplace(context.cloud_outlet("aligned", request.aligned()));
    }
  }

  void issue(gpu::Executor& executor) override {
    const gpu::Registration registration = solve(executor);
    result_ = registration.result;
    if (!aligned_) return;
    const gpu::Cloud& target = target_ ? target_->input().get() : map_->frame();
    aligned_->send(executor,
                   gpu::aligned_cloud(executor, registration, source_.input().get(), target),
                   target_ ? target_->input().header : CloudHeader{});
  }

  void report(const gpu::Executor& executor, v1::OperationResult& result, Parcel& parcel) override {
    if (target_) target_->keep_surface(options_.target_surface());
    source_.keep_surface(options_.source_surface());
    v1::RegisterResponse& response = *result.mutable_registration();
    describe(result_(executor), response);
    if (aligned_) aligned_->describe(executor, *response.mutable_aligned(), parcel);
  }

 private:
  gpu::Registration solve(gpu::Executor& executor) {
    if (!target_) return map_->locate(executor, source_.scan(options_.source_surface()), options_);
    if (options_.method == gpu::Method::kProjective) {
      const gpu::DepthPyramid source = source_.pyramid(executor, "source");
      return gpu::register_pyramids(executor, source, target_->pyramid(executor, "target"),
                                    options_);
    }
    gpu::Scan& target = target_->scan(options_.target_surface());
    return gpu::register_scans(executor, source_.scan(options_.source_surface()), target, options_);
  }

  Side source_;
  // One or the other.
  std::optional<Side> target_;
  std::shared_ptr<const gpu::IndexedMap> map_;
  gpu::RegistrationOptions options_;
  std::optional<CloudOutlet> aligned_;
  gpu::Pending<gpu::RegistrationResult> result_;
};

}  // namespace

std::unique_ptr<Operation> adapt(const v1::RegisterRequest& request, const Context& context) {
  return std::make_unique<Registration>(request, context);
}

}  // namespace pointserve::server
