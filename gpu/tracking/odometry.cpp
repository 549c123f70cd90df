#include "gpu/tracking/odometry.hpp"

#include "gpu/filters/chain.hpp"
#include "gpu/filters/deskew.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

// Fewer would make a map to which nothing could ever register.
constexpr uint32_t kFewestFirstPoints = 100;

LocalMapLimits limits_of(const OdometryOptions& options) {
  return {options.leaf, options.max_range.value_or(200 * options.leaf), options.max_points};
}

RegistrationOptions registration_of(const OdometryOptions& options, const Pose& guess) {
  return {.guess = guess,
          .leaf = options.leaf,
          .max_distance = options.max_distance.value_or(2 * options.leaf),
          .warp = 0.02,
          .holds_sensor = true};
}

}  // namespace

size_t Odometry::bytes_for(const OdometryOptions& options) {
  require_between("leaf", options.leaf, 1e-6, 1e6);
  registration_of(options, {}).check();
  const LocalMapLimits limits = limits_of(options);
  require_between("max_range", limits.max_range, options.leaf, 1e5 * options.leaf);
  require_between("max_points", limits.max_points, 1000, 1 << 24);
  return options.map ? 0 : 2 * local_map_bytes(limits);
}

Odometry::Odometry(OdometryOptions options, std::span<std::byte> storage)
    : options_(std::move(options)),
      motion_(registration_of(options_, options_.guess), options_.max_gap),
      in_use_(storage.data()),
      spare_(storage.data() + bytes_for(options_) / 2) {}

Odometry::Frame Odometry::issue(Executor& executor, const Cloud& cloud,
                                const std::optional<Pose>& prior) {
  MotionModel::Prediction prediction = motion_.predict(cloud.time.stamp, prior);
  Cloud timed = cloud;
  // The motion is steady, so the mean of a voxel's points moves as at the mean of their times.
  if (!timed.time.span_lost) timed.time.averaged = false;
  const bool deskew = options_.deskew && timed.time.points && timed.time.obstacle() == nullptr;
  if (deskew && timed.time.span_lost) {
    throw InvalidArgument(
        "the cloud was filtered in an earlier request, so the scan's start and end are lost; "
        "filter it in this frame, or start the tracker with no_deskew");
  }
  if (!deskew) prediction.sweep = {};
  prediction.blind = deskew && prediction.blind;
  prediction.ends_skew = deskew && map_is_skewed_ && !prediction.blind;
  const Step steps[] = {Deskew{.motion = prediction.sweep, .may_be_instant = true}};
  const Cloud scan = deskew ? filter(executor, timed, steps).cloud : cloud;

  if (!prediction.continuous) {
    return {scan, deskew,
            [this, prediction](const Executor&) { return motion_.advance(prediction, {}, {}); }};
  }
  return {scan, deskew,
          options_.map ? localise(executor, {scan}, prediction)
                       : map(executor, {scan}, {cloud}, prediction)};
}

Pending<TrackingResult> Odometry::localise(Executor& executor, Scan scan,
                                           const MotionModel::Prediction& prediction) {
  const Registration registration =
      options_.map->locate(executor, scan, registration_of(options_, prediction.pose));
  return [this, prediction, registration](const Executor& done) {
    const RegistrationResult result = registration.result(done);
    return motion_.advance(prediction, result, result.T_target_source);
  };
}

// Scans of a steady motion are all skewed alike, and so register truly to one another. The first
// that can be deskewed is therefore placed by its `raw` points, and then begins the map again.
Pending<TrackingResult> Odometry::map(Executor& executor, Scan scan, Scan raw,
                                      const MotionModel::Prediction& prediction) {
  const RegistrationOptions options = registration_of(options_, prediction.pose);
  const Vec3d sensor = prediction.pose * (scan.cloud.origin + scan.cloud.sensor_position());
  const SurfaceOptions wanted = options.source_surface();
  scan.surface = build_surface(executor, scan.cloud, wanted,
                               executor.allocate<std::byte>(surface_bytes(scan.cloud, wanted)));

  std::optional<Registration> registration;
  PlacedScan placed{.surface = *scan.surface, .sensor = sensor};
  if (map_) {
    Scan target{map_->cloud(), map_->surface};
    registration = register_scans(executor, prediction.ends_skew ? raw : scan, target, options);
    placed.pose = registration->local_pose;
    placed.pose_origin = map_->origin;
  } else {
    placed.pose = executor.variable(prediction.pose * shift_by(scan.cloud.local_origin()));
  }
  const LocalMap* kept = map_ && !prediction.ends_skew ? &*map_ : nullptr;
  const LocalMap extended = extend_map(executor, kept, placed, limits_of(options_), spare_);

  return [this, prediction, registration, extended](const Executor& done) {
    const uint32_t points = done.read(extended.size);
    std::optional<RegistrationResult> found;
    if (registration) found = registration->result(done);
    TrackingResult result =
        motion_.advance(prediction, found, found ? found->T_target_source : Pose{});
    result.mapped = found ? result.registered() : points >= kFewestFirstPoints;
    if (result.mapped) {
      map_is_skewed_ = prediction.blind && (!map_ || map_is_skewed_);
      map_.emplace(extended).size = Count(points);
      std::swap(in_use_, spare_);
    }
    return result;
  };
}

Cloud Odometry::local_map() const {
  return map_ ? map_->cloud() : Cloud{Layout::xyz(), nullptr, Count(0)};
}

}  // namespace pointserve::gpu
