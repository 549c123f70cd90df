#pragma once

#include "gpu/registration/depth_pyramid.hpp"
#include "gpu/tracking/motion_model.hpp"

namespace pointserve::gpu {

// TrackStart in proto/pointserve/v1/tracking.proto describes these.
struct DepthTrackerOptions {
  Pose guess;
  std::optional<double> max_distance;
  double max_gap = 1;
  std::optional<double> tolerance;
};

// Follows a depth camera by registering each image to a keyframe. One frame at a time.
class DepthTracker {
 public:
  static size_t bytes_for(const Camera& camera) { return 2 * pyramid_bytes(camera); }

  // `storage` is bytes_for() of lasting device memory.
  DepthTracker(const DepthTrackerOptions& options, const Camera& camera,
               std::span<std::byte> storage);

  // Call the result once, after finish(). Until then the tracker is as it was.
  Pending<TrackingResult> issue(Executor& executor, const Cloud& image, const Camera& camera,
                                const std::optional<Pose>& prior);

 private:
  struct Keyframe {
    DepthPyramid pyramid;
    Pose pose;
  };

  RegistrationOptions options_;
  Camera camera_;
  MotionModel motion_;
  std::optional<Keyframe> keyframe_;
  // The keyframe is in one half of the storage, and each new image is prepared in the other.
  std::byte* in_use_;
  std::byte* spare_;
};

}  // namespace pointserve::gpu
