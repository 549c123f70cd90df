#pragma once

#include <optional>

#include "gpu/cloud/scan_time.hpp"
#include "gpu/registration/registration.hpp"

namespace pointserve::gpu {

// The numbers are those of the API.
enum class TrackingState : uint32_t { kStarted = 1, kTracking, kDegenerate, kLost, kDiscontinuity };

// proto/pointserve/v1/tracking.proto describes the fields.
struct TrackingResult {
  TrackingState state;
  Pose T_world_sensor;
  uint64_t frame;
  std::optional<RegistrationResult> registration;
  bool mapped = false;

  bool registered() const {
    return state == TrackingState::kTracking || state == TrackingState::kDegenerate;
  }
};

// Follows a sensor from frame to frame, at a constant velocity unless told otherwise.
class MotionModel {
 public:
  struct Prediction {
    bool continuous;
    Pose pose;
    Pose sweep;  // The motion during one scan, by which it is deskewed.
    std::optional<Stamp> stamp;
    double elapsed;  // Seconds since the last frame, or 1 where there are no stamps.
    bool blind;      // No motion is known yet, so the sensor is taken to be still.
    // Set by the caller for the first deskewed scan in a world that was made of skewed ones.
    bool ends_skew = false;
  };

  // `registration` is how each frame is registered, from the first one's pose as its guess.
  MotionModel(const RegistrationOptions& registration, double max_gap);

  Prediction predict(std::optional<Stamp> stamp, const std::optional<Pose>& prior) const;

  // Takes a frame's outcome. `found` is the pose in the world that `registration` stands for.
  TrackingResult advance(const Prediction& prediction,
                         const std::optional<RegistrationResult>& registration, const Pose& found);

 private:
  std::optional<double> time_since(std::optional<Stamp> earlier, std::optional<Stamp> stamp) const;
  void fix_at(const Pose& middle);

  double max_gap_;
  double reach_;
  // A solver that is told to take all its iterations never converges, and is judged by its fit.
  bool must_converge_;
  uint64_t frames_ = 0;
  Pose pose_;
  std::optional<Twist> velocity_;
  bool steady_ = false;  // The velocity was measured from the last frame that registered.
  double period_ = 0;

  std::optional<Stamp> stamp_;
  // That of a discontinuity, which may turn out to be the start of a new clock.
  std::optional<std::optional<Stamp>> stray_stamp_;

  // Where the sensor was halfway through the last scan that registered, and how long ago.
  std::optional<Pose> fix_;
  double since_fix_ = 0;
};

}  // namespace pointserve::gpu
