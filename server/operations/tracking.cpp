#include <fmt/core.h>

#include "server/core/error.hpp"
#include "server/frame/convert.hpp"
#include "server/maps/maps.hpp"
#include "server/operations/operation.hpp"
#include "server/operations/registration_messages.hpp"
#include "server/tracking/tracker.hpp"
#include "server/tracking/trackers.hpp"

namespace pointserve::server {
namespace {

constexpr std::size_t kMaxNameLength = 128;

// One frame's hold on its tracker, which changes only when the frame is reported.
template <class Engine>
class Hold {
 public:
  template <class Request>
  Hold(const Request& request, const Context& context)
      : epoch_(request.tracker().epoch()), context_(context) {
    const std::string& name = request.tracker().name();
    if (name.empty() || name.size() > kMaxNameLength) {
      throw invalid(fmt::format("tracker.name must have 1 to {} bytes", kMaxNameLength));
    }
    if (epoch_ == 0) throw invalid("tracker.epoch is 0; choose another number for each start");
    if (request.has_prior()) prior_ = to_pose(request.prior(), "prior");
    turn_.emplace(context.trackers, Trackers::Key{context.caller.identity, name}, &context.inputs);
  }

  const std::optional<gpu::Pose>& prior() const { return prior_; }

  template <class... Arguments>
  Engine& start(std::size_t bytes, const Arguments&... arguments) {
    turn_->wait();
    Storage storage = within("a tracker counts as a resident cloud", [&] {
      return context_.store.allot(context_.caller.name, std::max(bytes, gpu::kAlignment));
    });
    Engine engine(arguments..., storage.part.bytes());
    tracker_ = std::make_shared<Tracker>(Tracker{epoch_, std::move(storage), std::move(engine)});
    started_ = true;
    return std::get<Engine>(tracker_->engine);
  }

  Engine& resume() {
    turn_->wait();
    tracker_ = turn_->find(epoch_);
    if (auto* engine = std::get_if<Engine>(&tracker_->engine)) return *engine;
    throw Error(Code::kFailedPrecondition,
                "the tracker was started by the other of odometry and track; use another name");
  }

  void report(const gpu::TrackingResult& result, v1::TrackingResponse& response) {
    if (started_) turn_->replace(tracker_);
    turn_.reset();
    response.set_state(static_cast<v1::TrackingState>(result.state));
    describe(result.T_world_sensor, *response.mutable_t_world_sensor());
    response.set_frame(result.frame);
    if (result.registration) describe(*result.registration, *response.mutable_registration());
    response.set_mapped(result.mapped);
  }

 private:
  std::uint64_t epoch_;
  Context context_;
  std::optional<gpu::Pose> prior_;
  std::optional<Trackers::Turn> turn_;
  std::shared_ptr<Tracker> tracker_;
  bool started_ = false;
};

template <class Options, class Start>
Options common_options(const Start& start) {
  Options options;
  if (start.has_guess()) options.guess = to_pose(start.guess(), "start.guess");
  if (start.has_max_distance()) options.max_distance = start.max_distance();
  if (start.has_max_gap()) options.max_gap = start.max_gap();
  return options;
}

gpu::OdometryOptions options_of(const v1::OdometryStart& start, const Maps& maps) {
  auto options = common_options<gpu::OdometryOptions>(start);
  if (!start.map().empty()) options.map = maps.find(start.map());
  if (start.has_leaf()) options.leaf = start.leaf();
  if (start.has_max_range()) options.max_range = start.max_range();
  if (start.has_max_points()) options.max_points = start.max_points();
  options.deskew = !start.no_deskew();
  return options;
}

gpu::DepthTrackerOptions options_of(const v1::TrackStart& start) {
  auto options = common_options<gpu::DepthTrackerOptions>(start);
  if (start.has_tolerance()) options.tolerance = start.tolerance();
  return options;
}

class Odometry final : public Operation {
 public:
  Odometry(const v1::OdometryRequest& request, const Context& context)
      : input_(context.cloud("cloud", request.cloud())), hold_(request, context) {
    if (request.has_start()) start_ = options_of(request.start(), context.maps);
    if (is_wanted(request.deskewed())) {
      deskewed_.emplace(context.cloud_outlet("deskewed", request.deskewed()));
    }
    if (is_wanted(request.local_map())) {
      local_map_.emplace(context.cloud_outlet("local_map", request.local_map()));
    }
  }

  void issue(gpu::Executor& executor) override {
    const gpu::Cloud& cloud = input_.get();
    gpu::Odometry& odometry =
        start_ ? hold_.start(gpu::Odometry::bytes_for(*start_), *start_) : hold_.resume();
    const gpu::Odometry::Frame frame = odometry.issue(executor, cloud, hold_.prior());
    if (deskewed_) deskewed_->send(executor, frame.deskewed, input_.header);
    if (local_map_) local_map_->send(executor, odometry.local_map(), {});
    was_deskewed_ = frame.was_deskewed;
    commit_ = frame.commit;
    output_ = {frame.deskewed, input_.header};
  }

  void report(const gpu::Executor& executor, v1::OperationResult& result, Parcel& parcel) override {
    v1::TrackingResponse& response = *result.mutable_odometry();
    if (deskewed_) deskewed_->describe(executor, *response.mutable_deskewed(), parcel);
    if (local_map_) local_map_->describe(executor, *response.mutable_local_map(), parcel);
    response.set_was_deskewed(was_deskewed_);
    hold_.report(commit_(executor), response);
  }

  const FrameCloud* output() const override { return &output_; }

 private:
  const FrameCloud& input_;
  Hold<gpu::Odometry> hold_;
  std::optional<gpu::OdometryOptions> start_;
  std::optional<CloudOutlet> deskewed_;
  std::optional<CloudOutlet> local_map_;
  FrameCloud output_;
  bool was_deskewed_ = false;
  gpu::Pending<gpu::TrackingResult> commit_;
};

class Track final : public Operation {
 public:
  Track(const v1::TrackRequest& request, const Context& context)
      : input_(context.cloud("depth", request.depth())),
        camera_(input_.camera_for("depth")),
        hold_(request, context) {
    if (request.has_start()) start_ = options_of(request.start());
  }

  void issue(gpu::Executor& executor) override {
    gpu::DepthTracker& tracker =
        start_ ? hold_.start(gpu::DepthTracker::bytes_for(camera_), *start_, camera_)
               : hold_.resume();
    commit_ = tracker.issue(executor, input_.get(), camera_, hold_.prior());
  }

  void report(const gpu::Executor& executor, v1::OperationResult& result,
              Parcel& /*parcel*/) override {
    hold_.report(commit_(executor), *result.mutable_track());
  }

 private:
  const FrameCloud& input_;
  gpu::Camera camera_;
  Hold<gpu::DepthTracker> hold_;
  std::optional<gpu::DepthTrackerOptions> start_;
  gpu::Pending<gpu::TrackingResult> commit_;
};

}  // namespace

std::unique_ptr<Operation> adapt(const v1::OdometryRequest& request, const Context& context) {
  return std::make_unique<Odometry>(request, context);
}

std::unique_ptr<Operation> adapt(const v1::TrackRequest& request, const Context& context) {
  return std::make_unique<Track>(request, context);
}

}  // namespace pointserve::server
