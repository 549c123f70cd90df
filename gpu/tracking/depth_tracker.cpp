#include "gpu/tracking/depth_tracker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/registration/projective.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

// An image that shares less than this with the keyframe replaces it.
constexpr double kKeyframeOverlap = 0.75;
// A first image with a surface in less than this share of its pixels is no keyframe.
constexpr double kLeastCover = 0.02;

// By the smaller image, so that a keyframe that was half covered still serves.
double shared_part(const RegistrationResult& found) {
  const uint32_t smaller = std::min(found.source_points, found.target_points);
  return smaller > 0 ? found.inlier_fraction * found.source_points / smaller : 0;
}

}  // namespace

DepthTracker::DepthTracker(const DepthTrackerOptions& options, const Camera& camera,
                           std::span<std::byte> storage)
    : options_{.method = Method::kProjective,
               .guess = options.guess,
               .max_distance = options.max_distance,
               .tolerance = options.tolerance},
      camera_(camera),
      motion_(options_, options.max_gap),
      in_use_(storage.data()),
      spare_(storage.data() + pyramid_bytes(camera)) {
  options_.check();
}

Pending<TrackingResult> DepthTracker::issue(Executor& executor, const Cloud& image,
                                            const Camera& camera,
                                            const std::optional<Pose>& prior) {
  if (camera.width != camera_.width || camera.height != camera_.height) {
    throw InvalidArgument(
        fmt::format("the image is {}x{}, but the tracker was started with {}x{}; start it again",
                    camera.width, camera.height, camera_.width, camera_.height));
  }
  MotionModel::Prediction prediction = motion_.predict(image.time.stamp, prior);
  prediction.sweep = {};
  if (!prediction.continuous) {
    return [this, prediction](const Executor&) { return motion_.advance(prediction, {}, {}); };
  }

  // The first image is registered to itself, which counts its surfaces and warms the same graph.
  const DepthPyramid pyramid = build_pyramid(executor, image, camera, spare_);
  const Keyframe target = keyframe_.value_or(Keyframe{pyramid, prediction.pose});
  RegistrationOptions options = options_;
  options.guess = target.pose.inverse() * prediction.pose;
  options.min_overlap = 0;  // It is judged below.
  const Registration registration = register_pyramids(executor, pyramid, target.pyramid, options);

  return [this, prediction, pyramid, registration](const Executor& done) {
    RegistrationResult found = registration.result(done);
    found.fits = found.fits && shared_part(found) >= options_.min_overlap;
    TrackingResult result =
        keyframe_ ? motion_.advance(prediction, found, keyframe_->pose * found.T_target_source)
                  : motion_.advance(prediction, {}, {});
    result.mapped = keyframe_ ? result.registered() && found.inlier_fraction < kKeyframeOverlap
                              : found.source_points > kLeastCover * camera_.pixels();
    if (result.mapped) {
      keyframe_ = {pyramid, result.T_world_sensor};
      std::swap(in_use_, spare_);
    }
    return result;
  };
}

}  // namespace pointserve::gpu
