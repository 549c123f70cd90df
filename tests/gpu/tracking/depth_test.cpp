#include "common/io/image_file.hpp"
#include "gpu/registration/projective.hpp"
#include "gpu/tracking/depth_tracker.hpp"
#include "tests/gpu/registration/fixture.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

using Image = std::vector<uint16_t>;

constexpr Camera kKinect{640, 480, 585, 585, 320, 240};
constexpr Camera kSmall{161, 121, 140, 150, 80.5F, 59};

// The points p with dot(normal, p) = 1.
using Walls = std::vector<Vec3d>;
const Walls kCorner{{0.3, 0, 0.3}, {-0.3, 0, 0.3}, {0, 0.9, 0.1}};

Image render(const Walls& walls, const Pose& pose, uint32_t seed = 0) {
  std::mt19937 random(seed);
  std::normal_distribution<double> noise(0, 4);
  Image image;
  for (uint32_t row = 0; row < kSmall.height; ++row) {
    for (uint32_t column = 0; column < kSmall.width; ++column) {
      const Vec3d ray = pose.rotation * Vec3d{(column - 80.5) / 140, (row - 59.0) / 150, 1};
      double depth = 60;
      for (const Vec3d& wall : walls) {
        if (dot(wall, ray) > 0)
          depth = std::min(depth, (1 - dot(wall, pose.translation)) / dot(wall, ray));
      }
      image.push_back(depth < 60 ? std::lround(1000 * depth + noise(random)) : 0);
    }
  }
  return image;
}

Image holed(Image image, double share, std::mt19937& random) {
  std::bernoulli_distribution is_hole(share);
  std::ranges::replace_if(image, [&](uint16_t) { return is_hole(random); }, 0);
  return image;
}

Image with_columns(Image image, size_t first, size_t last) {
  for (size_t i = 0; i < image.size(); ++i) {
    if (const size_t column = i % kSmall.width; column < first || column > last) image[i] = 0;
  }
  return image;
}

std::string seven_scenes(int frame, const char* ending) {
  return "depth/7scenes/frame-000" + std::to_string(frame) + ending;
}

Image real_image(int frame) {
  const v1::Image file = io::read_image(test::data_path(seven_scenes(frame, ".depth.png")));
  Image image(kKinect.pixels());
  memcpy(image.data(), file.buffer().data().data(), image.size() * sizeof(uint16_t));
  return image;
}

Pose real_pose(int frame) {
  return sample_pose(seven_scenes(frame, ".pose.txt"));
}

class DepthTest : public EngineTest {
 protected:
  Cloud upload(const Image& image, const Camera& camera) {
    return upload_depth(executor(), {camera, ScalarType::kUint16, 1000}, stage(image));
  }

  RegistrationResult align(const Image& source, const Image& target, const Camera& camera = kSmall,
                           const Pose& guess = {}) {
    const auto pyramid = [&](const Image& image) {
      const Cloud cloud = upload(image, camera);
      return build_pyramid(executor(), cloud, camera,
                           executor().allocate<std::byte>(pyramid_bytes(camera)));
    };
    return twice(
        [&] {
          const DepthPyramid from = pyramid(source);
          const Registration registration = register_pyramids(
              executor(), from, pyramid(target), {.method = Method::kProjective, .guess = guess});
          last_run_ = executor().finish();
          return registration.result(executor());
        },
        [](const RegistrationResult& r) { return matrix_of(r.T_target_source); });
  }

  void start(const Camera& camera, const DepthTrackerOptions& options = {}) {
    storage_ = device().allocate(Memory::kDevice, DepthTracker::bytes_for(camera));
    tracker_ = std::make_unique<DepthTracker>(options, camera, storage_.bytes());
  }

  TrackingResult feed(const Image& image, const Camera& camera = kSmall) {
    next_request();
    const auto commit = tracker_->issue(executor(), upload(image, camera), camera, {});
    executor().finish();
    return commit(executor());
  }

 private:
  Block storage_;
  std::unique_ptr<DepthTracker> tracker_;
};
INSTANTIATE_ON_EVERY_EXECUTOR(DepthTest);

TEST_P(DepthTest, AnImageIsACloud) {
  const Camera camera{3, 2, 100, 200, 1, 0.5F};
  const auto expect_points = [&](const Cloud& cloud) {
    const std::vector<Vec3d> points = download(cloud).positions();
    ASSERT_EQ(points.size(), 6);
    EXPECT_LT(norm(points[0] - Vec3d{-0.02, -0.005, 2}), 1e-6);
    EXPECT_LT(norm(points[5] - Vec3d{0.04, 0.01, 4}), 1e-6);
    for (size_t i = 1; i < 5; ++i) EXPECT_FALSE(is_finite(points[i])) << i;
  };
  expect_points(upload({2000, 0, 65535, 0, 0, 4000}, camera));
  next_request();
  const std::vector<float> padded{2, 0, NAN, 9, -1, INFINITY, 4, 9};
  expect_points(upload_depth(executor(), {camera, ScalarType::kFloat32, 1, 16}, stage(padded)));

  EXPECT_REFUSED(upload(Image(5), camera), "10 bytes");
  EXPECT_REFUSED(upload(Image(6), {3, 2, 0, 200, 1, 1}), "depth.fx is 0");
}

TEST_P(DepthTest, RegistersSevenScenes) {
  SKIP_WITHOUT_DATA();
  for (int frame = 151; frame <= 154; ++frame) {
    expect_accepted(align(real_image(frame), real_image(150), kKinect),
                    real_pose(150).inverse() * real_pose(frame), 0.015, 0.5);
  }
}

TEST_P(DepthTest, TracksSevenScenes) {
  SKIP_WITHOUT_DATA();
  start(kKinect, {.guess = real_pose(150)});
  for (int frame = 150; frame <= 154; ++frame) {
    const TrackingResult result = feed(real_image(frame), kKinect);
    EXPECT_EQ(result.state, frame == 150 ? TrackingState::kStarted : TrackingState::kTracking);
    expect_near(result.T_world_sensor, real_pose(frame), 0.015, 0.5);
  }
}

TEST_P(DepthTest, RecoversAKnownMotion) {
  const Pose truth{rotation_by({0.02, -0.03, 0.01}), {0.05, -0.03, 0.04}};
  expect_accepted(align(render(kCorner, truth, 1), render(kCorner, {})), truth, 0.002, 0.05);
}

TEST_P(DepthTest, WithNoToleranceEveryImageTakesAllIterationsAndStillTracks) {
  start(kSmall, {.tolerance = 0});
  feed(render(kCorner, {}));
  for (uint32_t i = 1; i < 4; ++i) {
    const Pose truth = shift_by({0.01 * i, 0, 0});
    const TrackingResult result = feed(render(kCorner, truth, i));
    EXPECT_EQ(result.state, TrackingState::kTracking);
    EXPECT_EQ(result.registration->iterations, 4 + 5 + 10);
    expect_near(result.T_world_sensor, truth, 0.002, 0.05);
  }
  EXPECT_EQ(feed(Image(kSmall.pixels())).state, TrackingState::kLost);
  EXPECT_REFUSED(start(kSmall, {.tolerance = -1}), "tolerance");
}

TEST_P(DepthTest, ABareWallIsDegenerate) {
  const Walls wall{{0, 0, 0.5}};
  const RegistrationResult result = align(render(wall, shift_by({0, 0, 0.03}), 1), render(wall, {}),
                                          kSmall, shift_by({0.05, 0, 0}));
  EXPECT_EQ(result.unconstrained.size(), 3);
  EXPECT_FALSE(result.accepted());
  expect_near(result.T_target_source, shift_by({0.05, 0, 0.03}), 0.002, 0.05);
}

TEST_P(DepthTest, ACameraThatPansAlongAWallStaysWhereItIs) {
  for (const Walls& walls : {Walls{{0, 0, 0.4}}, Walls{{0, 0, 0.4}, {0, 1.8, 0}}}) {
    start(kSmall);
    feed(render(walls, {}));
    for (uint32_t i = 1; i < 12; ++i) {
      const Pose truth{rotation_by({0, 0.02 * i, 0}), {}};
      const TrackingResult result = feed(render(walls, truth, i));
      ASSERT_EQ(result.state, TrackingState::kDegenerate) << i;
      expect_near(result.T_world_sensor, truth, 0.02, 0.3);
    }
  }
}

TEST_P(DepthTest, ScatteredHolesDoNotSpoilTheFit) {
  std::mt19937 random(1);
  const Pose truth{rotation_by({0.01, -0.02, 0.01}), {0.03, -0.02, 0.02}};
  for (const double share : {0.15, 0.3, 0.5}) {
    SCOPED_TRACE(share);
    const Image source = holed(render(kCorner, truth, 1), share, random);
    expect_accepted(align(source, holed(render(kCorner, {}), share, random)), truth, 0.005, 0.15);
  }
}

TEST_P(DepthTest, AFirstImageThatIsMostlyCoveredStillServes) {
  start(kSmall);
  feed(with_columns(render(kCorner, {}), 50, 110));
  const Pose truth = shift_by({0.01, 0, 0.02});
  const TrackingResult result = feed(render(kCorner, truth, 1));
  EXPECT_EQ(result.state, TrackingState::kTracking);
  EXPECT_TRUE(result.mapped);
  expect_near(result.T_world_sensor, truth, 0.005, 0.2);
}

TEST_P(DepthTest, HolesInAKeyframeDoNotExcuseASmallOverlap) {
  std::mt19937 random(2);
  start(kSmall);
  ASSERT_TRUE(feed(holed(with_columns(render(kCorner, {}), 0, 92), 0.5, random)).mapped);
  EXPECT_EQ(feed(with_columns(render(kCorner, {}, 1), 68, 160)).state, TrackingState::kLost);
}

TEST_P(DepthTest, SaysWhyItDidNotConverge) {
  const Image corner = render(kCorner, {});
  EXPECT_EQ(align(Image(corner.size()), corner).stop_reason, StopReason::kEmptyCloud);
  EXPECT_EQ(align(corner, corner, kSmall, shift_by({0, 0, 9})).stop_reason, StopReason::kNoOverlap);
  EXPECT_EQ(align({1000}, {1000}, {1, 1, 1, 1, 0, 0}).stop_reason, StopReason::kEmptyCloud);
}

TEST_P(DepthTest, TakesNewKeyframesAndSurvivesABlankImage) {
  const Image blank(kSmall.pixels());
  start(kSmall);
  EXPECT_FALSE(feed(blank).mapped);
  int keyframes = 0;
  for (uint32_t i = 0; i < 30; ++i) {
    const Pose truth{rotation_by({0, 0, 0.03 * i}), {0, 0, -0.03 * i}};
    const TrackingResult result = feed(i == 20 ? blank : render(kCorner, truth, i));
    keyframes += result.mapped ? 1 : 0;
    EXPECT_EQ(result.state == TrackingState::kLost, i == 20) << i;
    expect_near(result.T_world_sensor, truth, 0.01, 0.2);
  }
  EXPECT_GT(keyframes, 1);
  EXPECT_LT(keyframes, 10);
  EXPECT_REFUSED(feed(Image(kKinect.pixels()), kKinect), "started with 161x121");
}

}  // namespace
}  // namespace pointserve::gpu
