#include "gpu/tracking/odometry.hpp"

#include "client/sim/drive.hpp"
#include "gpu/filters/chain.hpp"
#include "gpu/filters/deskew.hpp"
#include "gpu/filters/voxel_grid.hpp"
#include "tests/gpu/registration/fixture.hpp"

namespace pointserve::gpu {
namespace {

using enum TrackingState;

constexpr sim::Lidar kLidar{.beams = 32, .columns = 500};
constexpr Stamp kPeriod = 100'000'000;

Pose relative(const sim::Pose& target, const sim::Pose& source) {
  const v1::Pose pose = sim::relative_pose(target, source);
  return pose_from_matrix(std::span(pose.matrix().data(), 16), "truth");
}

class OdometryTest : public RegistrationFixture {
 protected:
  void start(const OdometryOptions& options = {}) {
    storage_ = device().allocate(Memory::kDevice, Odometry::bytes_for(options) + 1);
    odometry_ = std::make_unique<Odometry>(options, storage_.bytes());
  }

  TrackingResult feed(const HostCloud& scan, std::optional<Stamp> stamp = {},
                      const std::optional<Pose>& prior = {}, const std::vector<Step>& steps = {}) {
    next_request();
    Cloud cloud = upload(scan);
    cloud.time.stamp = stamp;
    if (!steps.empty()) cloud = filter(executor(), cloud, steps).cloud;
    const Odometry::Frame frame = odometry_->issue(executor(), cloud, prior);
    deskewed_ = download(frame.deskewed);
    frame.deskewed.settled(executor());  // As when it is delivered, which checks its times.
    return frame.commit(executor());
  }

  HostCloud local_map() {
    next_request();
    return download(odometry_->local_map());
  }

  HostCloud scan(size_t i) const {
    return from_message(sim::scan(drive_.scene, drive_.sweeps[i], kLidar));
  }

  // At the end of sweep `i`, in the frame of the end of the first.
  Pose truth(size_t i) const { return relative(end_of(0), end_of(i)); }
  sim::Pose end_of(size_t i) const { return drive_.sweeps[i].end_pose.value_or(sim::Pose{}); }

  const sim::Drive drive_ = sim::town_drive(140, 1);
  HostCloud deskewed_;

 private:
  Block storage_;
  std::unique_ptr<Odometry> odometry_;
};
INSTANTIATE_ON_EVERY_EXECUTOR(OdometryTest);

TEST_P(OdometryTest, FollowsADriveRoundABendWithABoundedMap) {
  constexpr uint32_t kRoom = 12000;
  start({.max_range = 50, .max_points = kRoom});
  EXPECT_EQ(feed(scan(0)).state, kStarted);
  TrackingResult last;
  for (size_t i = 1; i < drive_.sweeps.size(); ++i) {
    last = feed(scan(i));
    ASSERT_EQ(last.state, kTracking) << "frame " << i;
    EXPECT_EQ(last.frame, i);
  }
  const Pose end = truth(drive_.sweeps.size() - 1);
  EXPECT_GT(degrees_between(end, {}), 80);
  expect_near(last.T_world_sensor, end, 0.4, 0.3);

  const HostCloud map = local_map();
  EXPECT_EQ(map.size(), kRoom);
  for (const Vec3d& point : map.positions()) ASSERT_LT(norm(point - end.translation), 51);
}

TEST_P(OdometryTest, AStartInMotionLeavesNoError) {
  for (const auto& [speed, turn] : {std::pair{1.0, 0.0}, {0.1, 0.1}}) {
    const auto pose_at = [&](uint64_t i) { return sim::Pose{.x = speed * i, .yaw = turn * i}; };
    start();
    for (uint64_t i = 0; i < 8; ++i) {
      const TrackingResult result = feed(from_message(sim::scan(
          sim::street(), {.pose = pose_at(i), .end_pose = pose_at(i + 1), .seed = i}, kLidar)));
      ASSERT_TRUE(result.mapped) << "frame " << i;
      expect_near(result.T_world_sensor, relative(pose_at(1), pose_at(i + 1)), 0.08, 0.4);
    }
  }
}

TEST_P(OdometryTest, AnEmptyFirstScanIsNoSignOfStandingStill) {
  const auto scan_at = [](uint64_t i) {
    const double x = static_cast<double>(i);
    return from_message(sim::scan(
        sim::street(), {.pose = {.x = x}, .end_pose = sim::Pose{.x = x + 1}, .seed = i}, kLidar));
  };
  start();
  ASSERT_FALSE(feed(HostCloud{Layout::xyz()}).mapped);
  for (uint64_t i = 0; i < 6; ++i) {
    expect_near(feed(scan_at(i)).T_world_sensor, relative({}, {.x = static_cast<double>(i)}), 0.08,
                0.4);
  }
}

TEST_P(OdometryTest, DeskewsByThePriorOnceWhateverCameBefore) {
  const sim::Pose end{.x = 1, .yaw = 0.05};
  const Pose motion = relative({}, end);
  const HostCloud skewed =
      from_message(sim::scan(sim::corridor(), {.end_pose = end}, {.beams = 16, .range_noise = 0}));
  for (const auto& steps : {std::vector<Step>{}, {VoxelGrid{0.01}}, {Deskew{motion}}}) {
    start();
    feed(skewed, {}, motion, steps);
    ASSERT_GT(deskewed_.size(), 10000);
    for (const Vec3d& seen : deskewed_.positions()) {
      const Vec3d point = relative({.z = 0}, end) * seen;
      const double to_wall =
          std::min(std::abs(std::abs(point.y) - 1.5), std::abs(std::abs(point.z - 1.5) - 1.5));
      ASSERT_LT(to_wall, 0.005);
    }
  }
}

TEST_P(OdometryTest, AScanWhoseTimesAreAllEqualStaysAsItIs) {
  const HostCloud instant = cloud_of({{1, 2, 3}, {4, 5, 6}}, driver_layouts()[0]);
  start();
  feed(instant, {}, Pose{.translation = {1, 0, 0}});
  EXPECT_EQ(deskewed_.positions(), instant.positions());
}

TEST_P(OdometryTest, AFrameThatFailsLeavesTheMapAlone) {
  start();
  EXPECT_FALSE(feed({}).mapped);
  for (size_t i = 0; i < 4; ++i) EXPECT_TRUE(feed(scan(i)).mapped);
  const HostCloud before = local_map();

  for (const HostCloud& wrong : {from_message(sim::scan(sim::room(), {}, kLidar)), HostCloud{}}) {
    const TrackingResult result = feed(wrong);
    EXPECT_EQ(result.state, kLost);
    EXPECT_FALSE(result.mapped);
    EXPECT_TRUE(local_map().positions() == before.positions());
  }
  const TrackingResult recovered = feed(scan(6));
  EXPECT_EQ(recovered.state, kTracking);
  expect_near(recovered.T_world_sensor, truth(6), 0.08, 0.2);
}

TEST_P(OdometryTest, AStampThatGoesBackOrJumpsIsADiscontinuity) {
  constexpr Stamp kStart = 1'700'000'000'000'000'000;
  start();
  feed(scan(0), kStart);
  const Pose pose = feed(scan(1), kStart + kPeriod).T_world_sensor;
  const HostCloud before = local_map();
  for (const Stamp stamp : {kStart + kPeriod, kStart, kStart + 50 * kPeriod}) {
    const TrackingResult result = feed(scan(2), stamp);
    EXPECT_EQ(result.state, kDiscontinuity);
    expect_near(result.T_world_sensor, pose, 1e-9, 1e-9);
    EXPECT_TRUE(local_map().positions() == before.positions());
  }
  EXPECT_EQ(feed(scan(2), kStart + 2 * kPeriod).state, kTracking) << "on the old clock";
  EXPECT_EQ(feed(scan(3), kPeriod).state, kDiscontinuity);
  EXPECT_EQ(feed(scan(4), 2 * kPeriod).state, kTracking) << "on the new clock";
}

TEST_P(OdometryTest, StampsBridgeDroppedFrames) {
  start();
  for (size_t i = 0; i < 60; i += i < 45 ? 1 : 7) {
    const TrackingResult result = feed(scan(i), (1 + i) * kPeriod);
    ASSERT_TRUE(result.mapped) << "frame " << i;
    expect_near(result.T_world_sensor, truth(i), 0.25, 0.6);
  }
}

TEST_P(OdometryTest, ALeapOverMissingScansIsNotTakenForAVelocity) {
  start();
  for (size_t i = 0; i < 62; i += i == 50 ? 5 : 1) {
    const TrackingResult result = feed(scan(i));
    ASSERT_TRUE(result.mapped) << "frame " << i;
    expect_near(result.T_world_sensor, truth(i), 0.25, 0.6);
  }
}

TEST_P(OdometryTest, AfterTooLongAGapNoWrongPoseIsTracked) {
  int lost = 0;
  for (size_t last = 50; last < 110; last += 10) {
    start({.guess = truth(last - 3)});
    for (size_t i = last - 3; i <= last; ++i) feed(scan(i));
    for (size_t i = last + 14; i < last + 17; ++i) {
      const TrackingResult result = feed(scan(i));
      lost += result.state == kLost ? 1 : 0;
      if (result.state != kLost) expect_near(result.T_world_sensor, truth(i), 0.5, 2);
    }
  }
  EXPECT_GE(lost, 6);
}

TEST_P(OdometryTest, FollowsAPlanarLidar) {
  const auto pose_at = [](uint64_t i) { return sim::Pose{.x = 0.1 * i, .yaw = 0.03 * i}; };
  start({.leaf = 0.1, .deskew = false});
  for (uint64_t i = 0; i < 20; ++i) {
    const TrackingResult result = feed(from_message(sim::scan(
        sim::room(), {.pose = pose_at(i), .seed = i}, {.beams = 1, .lowest_elevation = 0})));
    EXPECT_EQ(result.state, i == 0 ? kStarted : kTracking);
    expect_near(result.T_world_sensor, relative({}, pose_at(i)), 0.01, 0.1);
  }
}

TEST_P(OdometryTest, InACorridorThePriorGivesTheDistance) {
  start();
  TrackingResult last;
  for (uint64_t i = 0; i < 5; ++i) {
    last =
        feed(from_message(sim::scan(
                 sim::corridor(),
                 {.pose = {.x = 0.5 * i}, .end_pose = {{.x = 0.5 * i + 0.5}}, .seed = i}, kLidar)),
             {}, shift_by({0.5, 0, 0}));
  }
  EXPECT_EQ(last.state, kDegenerate);
  expect_near(last.T_world_sensor, shift_by({2, 0, 0}), 0.02, 0.2);
}

TEST_P(OdometryTest, AStartInUtmGivesTheSameTrack) {
  const Pose utm{rotation_by({0, 0, 1}), {494000, 4877000, 120}};
  start({.guess = utm});
  TrackingResult last;
  for (size_t i = 0; i < 10; ++i) last = feed(scan(i));
  expect_near(last.T_world_sensor, utm * truth(9), 0.05, 0.2);
}

TEST_P(OdometryTest, TheSameScansGiveTheSameBits) {
  const auto run = [&] {
    start();
    for (size_t i = 0; i < 5; ++i) feed(scan(i));
    return local_map().positions();
  };
  EXPECT_EQ(run(), run());
}

TEST_P(OdometryTest, LocalisesInAUtmMapByEveryMethod) {
  const Pose utm = shift_by({494000.3, 4877000.7, 120});
  const auto map = std::make_shared<const IndexedMap>(
      device(), executor(), upload(moved(street_scan(), utm, float64_layout())), 0.25);
  const HostCloud seen = street_scan(0.6, 0.1, 0.03, 1);
  const Pose truth = utm * Pose{rotation_by({0, 0, 0.03}), {0.6, 0.1, 0}};
  for (const Method method : kCloudMethods) {
    SCOPED_TRACE(testing::PrintToString(method));
    next_request();
    Scan source{upload(seen)};
    const Registration registration =
        map->locate(executor(), source, {.method = method, .guess = utm});
    executor().finish();
    const bool rough = method == Method::kIcp;  // It aligns the rings on the ground.
    expect_near(registration.result(executor()).T_target_source, truth, rough ? 0.5 : 0.015,
                rough ? 0.5 : 0.05);
  }

  start({.guess = utm, .map = map});
  const TrackingResult result = feed(seen);
  EXPECT_EQ(result.state, kTracking);
  EXPECT_FALSE(result.mapped);
  expect_near(result.T_world_sensor, truth, 0.02, 0.05);
}

TEST_P(OdometryTest, RefusesBadOptions) {
  EXPECT_REFUSED(start({.leaf = 0}), "leaf is 0");
  EXPECT_REFUSED(start({.max_range = -1}), "max_range is -1");
  EXPECT_REFUSED(start({.max_points = 5}), "max_points is 5");
  EXPECT_REFUSED(start({.max_gap = NAN}), "max_gap is nan");
}

}  // namespace
}  // namespace pointserve::gpu
