#include "client/sim/lidar.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "common/io/cloud.hpp"

namespace pointserve::sim {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

constexpr Lidar kExact{.beams = 16, .columns = 360, .range_noise = 0};
constexpr Plane kWall{{1, 0, 0}, 10};

TEST(Lidar, MeetsEachShapeWhereGeometrySays) {
  const Scene scene{.planes = {kWall},
                    .boxes = {{{0, 5, 2}, {2, 2, 2}, std::numbers::pi / 4}},
                    .cylinders = {{{-7, 0, 2}, 0.5, 1}, {{0, -4, 0}, 1, 1}}};
  const v1::PointCloud cloud =
      scan(scene, {},
           {.beams = 1, .columns = 4, .lowest_elevation = 0, .max_range = 50, .range_noise = 0});
  const io::CloudView view(cloud);
  ASSERT_EQ(view.size(), 3);  // the fourth ray passes over the low cylinder
  EXPECT_THAT(view.position(0), Pointwise(DoubleNear(1e-5), Vector{10, 0, 0}));
  EXPECT_THAT(view.position(1), Pointwise(DoubleNear(1e-5), Vector{0, 5 - std::sqrt(2), 0}));
  EXPECT_THAT(view.position(2), Pointwise(DoubleNear(1e-5), Vector{-6.5, 0, 0}));
}

TEST(Lidar, TheRelativePoseMapsOneScanOntoTheOthersSurfaces) {
  const Pose target{.x = 2};
  const Pose source{.x = -1, .y = 3, .roll = 0.1, .pitch = -0.2, .yaw = 0.7};
  const v1::PointCloud cloud = scan({.planes = {kWall}}, {source}, kExact);
  const v1::Pose pose = relative_pose(target, source);
  const io::CloudView view(cloud);
  ASSERT_GT(view.size(), 1000);
  for (size_t i = 0; i < view.size(); ++i) {
    const auto [x, y, z] = view.position(i);
    ASSERT_NEAR(pose.matrix(0) * x + pose.matrix(1) * y + pose.matrix(2) * z + pose.matrix(3), 8,
                1e-4);
  }
}

TEST(Lidar, AMovingSensorSeesEachPointFromWhereItThenIs) {
  const v1::PointCloud cloud = scan({.planes = {kWall}}, {.end_pose = Pose{.x = 2}}, kExact);
  const io::CloudView view(cloud);
  ASSERT_GT(view.size(), 1000);
  for (size_t i = 0; i < view.size(); ++i) {
    ASSERT_NEAR(view.position(i)[0], 10 - 20 * view.value(i, io::find_field(cloud, "time")), 1e-4);
  }
}

TEST(Lidar, AStreetScanHasTheUsualSizeAndFollowsItsSeed) {
  const v1::PointCloud cloud = scan(street());
  EXPECT_NEAR(cloud.width(), 120'000, 3'000);
  EXPECT_TRUE(cloud.buffer().data() == scan(street()).buffer().data());
  EXPECT_FALSE(cloud.buffer().data() == scan(street(), {.seed = 1}).buffer().data());
}

}  // namespace
}  // namespace pointserve::sim
