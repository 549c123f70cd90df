// Deskewing, sensor poses and merging.

#include "client/sim/lidar.hpp"
#include "gpu/cloud/convert.hpp"
#include "gpu/filters/deskew.hpp"
#include "gpu/filters/merge.hpp"
#include "gpu/filters/normals.hpp"
#include "gpu/filters/outliers.hpp"
#include "gpu/filters/point_steps.hpp"
#include "gpu/filters/voxel_grid.hpp"
#include "tests/gpu/engine_test.hpp"

namespace pointserve::gpu {
namespace {

using testing::ElementsAre;

constexpr Stamp kSecond = 1'000'000'000;
constexpr Stamp kStart = 1'700'000'000 * kSecond;

// The sensor `seconds` into a scan: it turns about a tilted axis as it drives.
Pose sensor_at(double seconds) {
  return {rotation_by(Vec3d{0.1, -0.2, 0.9} * seconds), Vec3d{15, 2, 0.5} * seconds};
}

// Writes a time as the layout's driver does.
void set_time(HostCloud& cloud, uint32_t i, double seconds, Stamp stamp = kStart) {
  if (cloud.layout.find("time") != nullptr) return cloud.set(i, "time", seconds);
  if (cloud.layout.find("t") != nullptr) return cloud.set(i, "t", std::round(seconds * 1e9));
  const double nanoseconds = static_cast<double>(stamp) + seconds * 1e9;
  cloud.set(i, "timestamp", cloud.layout.find("line") != nullptr ? nanoseconds : nanoseconds / 1e9);
}

class MotionTest : public EngineTest {
 protected:
  // The world's points, seen one after another over 0.1 s.
  HostCloud skewed_scan(const Layout& layout) const {
    HostCloud cloud{layout};
    for (uint32_t i = 0; i < world_.size(); ++i) {
      const double time = 0.1 * i / (world_.size() - 1.0);
      set_time(cloud, cloud.add(sensor_at(time).inverse() * world_[i]), time);
    }
    return cloud;
  }

  Cloud stamped(const HostCloud& cloud, Stamp stamp = kStart) {
    Cloud uploaded = upload(cloud);
    uploaded.time.stamp = stamp;
    return uploaded;
  }

  Cloud through(const Cloud& cloud, const std::vector<Step>& steps) {
    return filter(executor(), cloud, steps).cloud;
  }

  void expect_seen_at(const Cloud& cloud, double seconds, size_t first = 0) {
    const HostCloud result = download(cloud);
    ASSERT_GT(result.size(), 100);
    for (uint32_t i = 0; i < result.size(); ++i) {
      ASSERT_LT(norm(sensor_at(seconds) * result.position(i) - world_.at(first + i)), 1e-3) << i;
    }
    EXPECT_NEAR(seconds_between(kStart, *cloud.settled(executor()).time.stamp), seconds, 1e-6);
  }

  static std::vector<StampedPose> poses(Stamp first, int count) {
    const Pose far_away{rotation_by({0, 0, 2}), {494000, 4877000, 100}};
    std::vector<StampedPose> all;
    for (Stamp stamp = first; count-- > 0; stamp += kSecond / 100) {
      all.push_back({stamp, far_away * sensor_at(seconds_between(kStart, stamp))});
    }
    return all;
  }

  std::mt19937 random_{1};
  std::vector<Vec3d> world_ = clumpy_points(random_, 2001);
};
INSTANTIATE_ON_EVERY_EXECUTOR(MotionTest);

TEST_P(MotionTest, DeskewsEveryDriversScan) {
  for (const Layout& layout : driver_layouts()) {
    const Cloud scan = stamped(skewed_scan(layout));
    expect_seen_at(through(scan, {Deskew{sensor_at(0.1)}}), 0.1);
    expect_seen_at(through(scan, {Deskew{sensor_at(0.1), 0.25}}), 0.025);
    expect_seen_at(through(scan, {Deskew{poses(kStart + kSecond / 300, 11)}}), 0.1);
    expect_seen_at(through(scan, {Deskew{poses(kStart - kSecond / 10, 30), kStart + kSecond / 8}}),
                   0.125);
  }
}

TEST_P(MotionTest, DeskewsASimulatedMovingScan) {
  const sim::Pose end{.x = 1.2, .y = 0.1, .yaw = 0.05};
  const sim::Lidar lidar{.beams = 16, .columns = 4000, .range_noise = 0};
  const HostCloud scan = from_message(sim::scan(sim::corridor(), {.end_pose = end}, lidar));
  const double share = 1 - 1.0 / lidar.columns;  // The last column is that early.
  const Pose motion{rotation_by({0, 0, end.yaw * share}), Vec3d{end.x, end.y, 0} * share};
  const HostCloud result = run(scan, {Deskew{motion, 0.0}}).cloud;
  ASSERT_EQ(result.size(), scan.size());
  for (const Vec3d& p : result.positions()) {
    const double to_wall = std::abs(std::abs(p.y) - 1.5);
    const double to_floor_or_ceiling = std::abs(std::abs(p.z + end.z - 1.5) - 1.5);
    ASSERT_LT(std::min(to_wall, to_floor_or_ceiling), 1e-3) << p;
  }
}

TEST_P(MotionTest, TheIntervalIsTheUncroppedScans) {
  const Cloud scan = stamped(skewed_scan(driver_layouts()[0]));
  const PassThrough middle{"time", 0.04999, 0.07};
  expect_seen_at(through(scan, {middle, Deskew{sensor_at(0.1)}}), 0.1, 1000);
  const Cloud cropped = through(scan, {middle, RadiusOutliers{1, 0}});
  expect_seen_at(through(cropped, {Deskew{sensor_at(0.1)}}), 0.1, 1000);
  EXPECT_REFUSED(through(cropped.settled(executor()), {Deskew{}}), "start and end are lost");
}

TEST_P(MotionTest, RestampingKeepsEachPointsTime) {
  const Cloud result = through(stamped(skewed_scan(driver_layouts()[1])), {Deskew{sensor_at(0.1)}});
  executor().finish();
  EXPECT_NEAR(result.settled(executor()).time.points->offset, -0.1, 1e-9);
}

TEST_P(MotionTest, ACloudWithoutAStampGetsOneOnlyFromAbsoluteTimes) {
  const auto stamp_after = [&](const Layout& layout, bool merged) {
    next_request();
    Cloud cloud = upload(skewed_scan(layout));
    if (merged) cloud = merge(executor(), std::vector(2, MergeInput{cloud, cloud.size}), 0.2);
    const Cloud result = through(cloud, {Deskew{sensor_at(0.1)}});
    executor().finish();
    return result.settled(executor()).time.stamp;
  };
  for (const bool merged : {false, true}) {
    EXPECT_EQ(stamp_after(driver_layouts()[1], merged), std::nullopt);
    const Stamp absolute = stamp_after(driver_layouts()[3], merged).value_or(0);
    EXPECT_NEAR(seconds_between(kStart, absolute), 0.1, 1e-6);
  }
}

TEST_P(MotionTest, NoReturnsAreDroppedOnlyWhereTheyWouldMove) {
  HostCloud scan = skewed_scan(driver_layouts()[3]);
  scan.add({0, 0, 0});  // Its time is zero too.
  const std::vector<Step> deskew{Deskew{sensor_at(0.1)}};
  const Filtered deskewed = filter(executor(), stamped(scan), deskew);
  expect_seen_at(deskewed.cloud, 0.1);
  EXPECT_EQ(deskewed.reports[0](executor()).no_returns, 1);
  EXPECT_EQ(run(scan, {SensorPose{sensor_at(1)}}).reports[0].no_returns, 1);
  EXPECT_EQ(run(scan, {Transform{{{}, {1, 0, 0}}}}).cloud.position(world_.size()),
            (Vec3d{1, 0, 0}));
}

TEST_P(MotionTest, DeskewNeverGuesses) {
  const Cloud scan = stamped(skewed_scan(driver_layouts()[0]));
  EXPECT_REFUSED(through(scan, {VoxelGrid{1}, Deskew{}}),
                 "steps[1]: the cloud cannot be deskewed: voxel-grid");
  EXPECT_REFUSED(through(scan, {Deskew{}, Deskew{}}), "deskewed already");
  EXPECT_REFUSED(through(scan, {Deskew{poses(kStart, 1)}}), "the number of poses is 1");

  HostCloud unknown{Layout::xyz().with({"when"}, ScalarType::kUint32)};
  unknown.set(unknown.add({1, 0, 0}), "when", 100);
  unknown.add({1, 0, 0});
  Cloud declared = stamped(unknown);
  EXPECT_REFUSED(through(declared, {Deskew{}}), "Its fields are: x, y, z, when");
  declared.time.points = PointTime{"when", 1e-3};
  EXPECT_THAT(download(through(declared, {Deskew{shift_by({0.5, 0, 0})}})).positions(),
              ElementsAre(Vec3d{1, 0, 0}, Vec3d{0.5, 0, 0}));

  const Cloud other_clock = through(scan, {Deskew{poses(kStart + 5 * kSecond, 20)}});
  executor().finish();
  EXPECT_REFUSED(other_clock.settled(executor()), "check that both use one clock");
}

TEST_P(MotionTest, AMotionIsNeverSpreadOverAWrongSpan) {
  HostCloud scan = skewed_scan(driver_layouts()[3]);
  scan.add({NAN, NAN, NAN});  // A hole, whose time is zero.
  expect_seen_at(through(stamped(scan), {Deskew{sensor_at(0.1)}}), 0.1);

  const auto deskew = [&](const HostCloud& cloud) {
    const Cloud result = through(stamped(cloud), {Deskew{sensor_at(0.1)}});
    executor().finish();
    return result.settled(executor());
  };
  set_time(scan, scan.add({1, 1, 1}), 3600);
  EXPECT_REFUSED(deskew(scan), "span 3600 s");
  EXPECT_REFUSED(deskew(cloud_of(world_, driver_layouts()[0])), "span 0 s");
}

TEST_P(MotionTest, AnEmptyInputCostsAMergeNoPrecision) {
  const Vec3d utm{494000, 4877000, 100};
  const Cloud pairs =
      upload(cloud_of({utm, utm + Vec3d{0, 0.1, 0}, utm + Vec3d{0, 0.22, 0}}, float64_layout()));
  for (const HostCloud& nothing : {HostCloud{}, HostCloud{float64_layout()},
                                   cloud_of(std::vector(9, Vec3d{NAN, 0, 0}), float64_layout())}) {
    const Cloud first = upload(nothing);
    const MergeInput inputs[] = {{first, first.size}, {pairs, pairs.size}};
    EXPECT_EQ(download(through(merge(executor(), inputs, 0), {RadiusOutliers{0.11, 1}})).size(), 2);
  }
}

TEST_P(MotionTest, AFarTransformKeepsMillimetres) {
  const HostCloud result =
      run(cloud_of({{1.001, 2.002, 3}}),
          {Transform{{{}, {494000, 4877000, 100}}}, PassThrough{"x", 494001, 494002}})
          .cloud;
  ASSERT_EQ(result.size(), 1);
  EXPECT_LT(norm(result.position(0) - Vec3d{494001.001, 4877002.002, 103}), 1e-5);
}

TEST_P(MotionTest, MergingRebasesTimesAndKeepsEveryField) {
  std::vector<MergeInput> inputs;
  for (int sensor = 0; sensor < 4; ++sensor) {
    const Stamp stamp = kStart + (3 - sensor) * kSecond / 100;
    HostCloud scan = cloud_of({{0, 0, 0}, {1, 2, 3}}, driver_layouts()[sensor]);
    set_time(scan, 1, 0.05, stamp);
    scan.set(1, "intensity", 10 + sensor);
    if (sensor == 1) scan.set(1, "ambient", 500);
    Cloud cloud = stamped(scan, stamp);
    cloud.lineage.tracks_input_index = true;
    inputs.push_back({through(cloud, {SensorPose{shift_by({0, 0, 1.0 * sensor})}}), cloud.size});
  }
  const Cloud merged = merge(executor(), inputs, 0.2);
  const HostCloud result = download(merged);
  ASSERT_EQ(result.size(), 4);
  EXPECT_EQ(merged.time.stamp, kStart);
  for (uint32_t i = 0; i < 4; ++i) {
    EXPECT_EQ(result.position(i), (Vec3d{1, 2, 3.0 + i}));
    EXPECT_EQ(result.get(i, "sensor_id"), i);
    EXPECT_EQ(result.get(i, "intensity"), 10 + i);
    EXPECT_EQ(result.get(i, "ambient"), i == 1 ? 500 : 0);
    EXPECT_NEAR(result.get(i, "time"), 0.08 - 0.01 * i, 1e-6);
  }
  EXPECT_THAT(download(input_indices(executor(), merged), merged.size), ElementsAre(1, 3, 5, 7));
  EXPECT_REFUSED(merge(executor(), inputs, 0.02), "0.03 s apart, more than max_skew 0.02");
}

TEST_P(MotionTest, MergingJoinsNormalsAndColoursOfOtherNames) {
  using enum ScalarType;
  HostCloud pcd{
      Layout::xyz().with({"normal_x", "normal_y", "normal_z"}, kFloat32).with({"rgba"}, kUint32)};
  pcd.set(pcd.add({1, 0, 0}), "normal_y", 1);
  pcd.set(0, "rgba", 0x04010203);
  HostCloud ply{Layout({{"x", kFloat32, 0},
                        {"y", kFloat32, 4},
                        {"z", kFloat32, 8},
                        {"nx", kFloat64, 12},
                        {"ny", kFloat64, 20},
                        {"nz", kFloat64, 28},
                        {"red", kUint8, 36},
                        {"green", kUint8, 37},
                        {"blue", kUint8, 38}},
                       39)};
  ply.set(ply.add({2, 0, 0}), "ny", -1);
  ply.set(0, "red", 9);

  const Cloud first = upload(pcd);
  const Cloud second = upload(ply);
  const MergeInput inputs[] = {{first, first.size}, {second, second.size}};
  const HostCloud result = download(merge(executor(), inputs, 0));
  EXPECT_EQ(result.layout.names(),
            "x, y, z, normal_x, normal_y, normal_z, red, green, blue, alpha, sensor_id");
  const auto values = [&](size_t i) {
    std::vector<double> row;
    for (const char* name : {"normal_y", "red", "green", "blue", "alpha"}) {
      row.push_back(result.get(i, name));
    }
    return row;
  };
  EXPECT_THAT(values(0), ElementsAre(1, 1, 2, 3, 4));
  EXPECT_THAT(values(1), ElementsAre(-1, 9, 0, 0, 255));

  const MergeInput alike[] = {{second, second.size}, {second, second.size}};
  EXPECT_EQ(merge(executor(), alike, 0).layout.names(), ply.layout.names() + ", sensor_id");
}

TEST_P(MotionTest, MergingKeepsTheFieldsWhoseNamesItTakes) {
  HostCloud own{Layout::xyz().with({"time", "sensor_id"}, ScalarType::kUint32)};
  own.set(own.add({1, 0, 0}), "time", 1'700'000'000);
  own.set(0, "sensor_id", 7);
  const Cloud first = upload(own);
  const Cloud second = upload(cloud_of({{2, 0, 0}}, driver_layouts()[0]));
  const MergeInput inputs[] = {{first, first.size}, {second, second.size}};
  const HostCloud result = download(merge(executor(), inputs, 0));
  EXPECT_EQ(result.get(0, "former_time"), 1'700'000'000);
  EXPECT_EQ(result.get(0, "former_sensor_id"), 7);
  EXPECT_EQ(result.get(0, "sensor_id"), 0);
}

TEST_P(MotionTest, AMergedCloudIsDeskewedAsOneScan) {
  const Cloud early = through(stamped(skewed_scan(driver_layouts()[2])),
                              {PassThrough{"timestamp", 0, kStart + 0.04999e9}});
  const Cloud late =
      through(stamped(skewed_scan(driver_layouts()[1])), {PassThrough{"t", 0.04999e9, 0.09e9}});
  const MergeInput inputs[] = {{early, early.size}, {late, late.size}};
  expect_seen_at(through(merge(executor(), inputs, 0), {Deskew{sensor_at(0.1)}}), 0.1);
}

TEST_P(MotionTest, MergedNormalsFaceTheirOwnSensors) {
  const HostCloud wall = cloud_of({{2, 0, 0}, {2, 1, 0}, {2, 0, 1}});
  const Cloud near = upload(wall);
  const Cloud far = through(near, {SensorPose{{rotation_by({0, 0, M_PI}), {4, 50, 0}}}});
  const MergeInput inputs[] = {{near, near.size}, {far, far.size}};
  const HostCloud result = download(through(merge(executor(), inputs, 0), {Normals{3}}));
  EXPECT_NEAR(result.get(0, "normal_x"), -1, 1e-5);
  EXPECT_NEAR(result.get(3, "normal_x"), 1, 1e-5);
}

}  // namespace
}  // namespace pointserve::gpu
