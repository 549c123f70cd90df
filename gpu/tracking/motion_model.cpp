#include "gpu/tracking/motion_model.hpp"

#include <algorithm>

#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

// Products of poses drift from orthonormal, and each prediction would compound that.
Pose trued(const Pose& pose) {
  return pose_from_matrix(matrix_of(pose), "the tracker's pose");
}

// The inverse of Twist::about at zero.
Twist twist_of(const Pose& motion) {
  return Twist::of(turn_of(motion.rotation), motion.translation);
}

TrackingState state_after(const std::optional<RegistrationResult>& found, bool must_converge) {
  if (!found) return TrackingState::kStarted;
  if (!found->fits || found->stop_reason > StopReason::kMaxIterations) return TrackingState::kLost;
  // A pose that nothing holds along a tunnel may wander there until the iterations run out.
  if (!found->unconstrained.empty()) return TrackingState::kDegenerate;
  const bool settled = found->converged() || !must_converge;
  return settled && !found->degenerate ? TrackingState::kTracking : TrackingState::kLost;
}

}  // namespace

MotionModel::MotionModel(const RegistrationOptions& registration, double max_gap)
    : max_gap_(max_gap),
      reach_(registration.reach()),
      must_converge_(registration.tolerance != 0.0),
      pose_(registration.guess) {
  require_positive("max_gap", max_gap);
}

std::optional<double> MotionModel::time_since(std::optional<Stamp> earlier,
                                              std::optional<Stamp> stamp) const {
  if (!earlier && !stamp) return 1;
  if (!earlier || !stamp) return std::nullopt;
  const double seconds = seconds_between(*earlier, *stamp);
  return seconds > 0 && seconds <= max_gap_ ? std::optional(seconds) : std::nullopt;
}

MotionModel::Prediction MotionModel::predict(std::optional<Stamp> stamp,
                                             const std::optional<Pose>& prior) const {
  if (frames_ == 0) return {true, pose_, prior.value_or(Pose{}), stamp, 0, !prior};
  // Drivers without a clock leave every stamp at zero.
  const bool unclocked = stamp == 0 && stamp_ == 0;
  std::optional<double> elapsed = unclocked ? 1 : time_since(stamp_, stamp);
  if (!elapsed && stray_stamp_) elapsed = time_since(*stray_stamp_, stamp);
  if (!elapsed) return {false, pose_ * prior.value_or(Pose{}), {}, stamp, 0, !prior};

  const Twist velocity = prior ? twist_of(*prior) * (1 / *elapsed) : velocity_.value_or(Twist{});
  // After dropped frames, a scan is shorter than the time since the last.
  const double scan = period_ > 0 && *elapsed > 1.5 * period_ ? period_ : *elapsed;
  return {true,
          pose_ * prior.value_or((velocity * *elapsed).about({})),
          (velocity * scan).about({}),
          stamp,
          *elapsed,
          !prior && !velocity_};
}

TrackingResult MotionModel::advance(const Prediction& prediction,
                                    const std::optional<RegistrationResult>& registration,
                                    const Pose& found) {
  if (!prediction.continuous) {
    stray_stamp_.emplace(prediction.stamp);
    pose_ = trued(prediction.pose);
    fix_.reset();
    return {TrackingState::kDiscontinuity, pose_, frames_++};
  }
  TrackingResult result{state_after(registration, must_converge_), {}, frames_++, registration};
  result.T_world_sensor = pose_ = trued(result.registered() ? found : prediction.pose);
  stamp_ = prediction.stamp;
  stray_stamp_.reset();
  period_ = period_ > 0 ? std::min(prediction.elapsed, 1.1 * period_) : prediction.elapsed;
  since_fix_ += prediction.elapsed;
  if (result.state == TrackingState::kLost) return result;
  // A start after a frame that was too empty has measured no motion from that one.
  if (result.state == TrackingState::kStarted) fix_.reset();

  // An error in the predicted sweep moves a scan's end but not its middle. Velocities measured
  // between ends would feed that error back, and ring.
  const Pose to_middle = (twist_of(prediction.sweep) * 0.5).about({}).inverse();
  if (prediction.ends_skew && fix_) fix_ = *fix_ * to_middle;
  fix_at(pose_ * to_middle);
  return result;
}

// One frame far from where it was expected follows frames that went missing, which nothing but
// stamps would tell. Taken for a velocity, that leap would throw the next prediction as far out.
void MotionModel::fix_at(const Pose& middle) {
  if (fix_) {
    const Twist motion = twist_of(fix_->inverse() * middle);
    const bool leap = steady_ && norm(motion.move() - velocity_->move() * since_fix_) > reach_;
    if (!leap) velocity_ = motion * (1 / since_fix_);
    steady_ = !leap;
  }
  fix_ = middle;
  since_fix_ = 0;
}

}  // namespace pointserve::gpu
