#include <algorithm>
#include <numbers>

#include "client/sim/lidar.hpp"
#include "tests/gpu/registration/fixture.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

using testing::PrintToString;

class AssessmentTest : public RegistrationFixture {};
INSTANTIATE_ON_EVERY_EXECUTOR(AssessmentTest);

constexpr sim::Lidar kFewerColumns{.columns = 900};
constexpr sim::Lidar kSixteenBeams{
    .beams = 16, .lowest_elevation = -0.262, .highest_elevation = 0.262, .range_noise = 0.02};

// Shapes that run 30 m along x, by their 12 m cross-sections.
using Shape = Vec3d (*)(double along, double around);

Vec3d bare_floor(double along, double around) {
  return {along, around, -1.6};
}

Vec3d round_tunnel(double along, double around) {
  const double angle = around * std::numbers::pi / 6;
  return {along, 2 * std::cos(angle), 2 * std::sin(angle)};
}

Vec3d square_corridor(double along, double around) {
  const auto side = [around](double start) { return std::clamp(around - start, 0.0, 3.0); };
  return {along, side(0) - side(6) - 1.4, side(3) - side(9) - 1.6};
}

HostCloud on_a_grid(Shape shape) {
  HostCloud cloud;
  for (int i = 0; i < 300; ++i) {
    for (int k = 0; k < 120; ++k) cloud.add(shape(0.1 * i + 0.01, 0.1 * k + 0.01));
  }
  return cloud;
}

HostCloud at_random(Shape shape, std::mt19937& random) {
  std::uniform_real_distribution<double> unit;
  std::normal_distribution<double> noise(0, 0.02);
  HostCloud cloud;
  for (int i = 0; i < 30000; ++i) {
    const double along = 30 * unit(random);
    const Vec3d point = shape(along, 12 * unit(random));
    cloud.add(point + Vec3d{noise(random), noise(random), noise(random)});
  }
  return cloud;
}

TEST_P(AssessmentTest, ACorridorIsDegenerateAndKeepsTheGuessAlongIt) {
  for (const sim::Lidar& lidar : {sim::Lidar{}, kSixteenBeams}) {
    const HostCloud source = from_message(
        sim::scan(sim::corridor(), {.pose = {.x = 0.4, .y = 0.1, .yaw = 0.02}, .seed = 1}, lidar));
    const HostCloud target = from_message(sim::scan(sim::corridor(), {}, lidar));
    for (const Method method : kCloudMethods) {
      SCOPED_TRACE(PrintToString(method) + " with beams: " + PrintToString(lidar.beams));
      const RegistrationResult result =
          align(source, target, {.method = method, .guess = shift_by({0.7, 0, 0})});
      EXPECT_TRUE(result.degenerate);
      EXPECT_FALSE(result.accepted());
      EXPECT_NEAR(result.T_target_source.translation.x, 0.7, 0.01);
      EXPECT_NEAR(result.T_target_source.translation.y, 0.1, 0.03);
      ASSERT_EQ(result.unconstrained.size(), 1);
      EXPECT_NEAR(std::abs(result.unconstrained[0].move().x), 1, 0.01);
      EXPECT_LT(norm(result.unconstrained[0].turn()), 0.01);
    }
  }
}

TEST_P(AssessmentTest, CountsTheFreedomsOfAShapeHoweverItIsSampled) {
  std::mt19937 random(1);
  for (const auto& [shape, freedoms] : std::initializer_list<std::pair<Shape, size_t>>{
           {square_corridor, 1}, {round_tunnel, 2}, {bare_floor, 3}}) {
    const HostCloud grid = on_a_grid(shape);
    const HostCloud scatter = at_random(shape, random);
    for (const auto& [source, target] :
         {std::pair(grid, grid), {at_random(shape, random), scatter}}) {
      const Pose guess = shift_by({0.33, 0, 0.1});
      const RegistrationResult result = align(source, target, {.guess = guess});
      EXPECT_TRUE(result.degenerate);
      EXPECT_EQ(result.unconstrained.size(), freedoms);
      expect_near(result.T_target_source, shift_by({0.33, 0, 0}), 0.02, 0.2);
    }
  }
}

// Three metres ahead of a sensor that looks along x.
HostCloud wall_ahead(double unit) {
  HostCloud wall;
  for (int y = -60; y <= 60; ++y) {
    for (int z = -40; z <= 40; ++z) wall.add(Vec3d{3, 0.025 * y, 0.025 * z} * unit);
  }
  return wall;
}

TEST_P(AssessmentTest, ASensorThatPansBeforeAWallStaysWhereItIs) {
  const Pose truth{rotation_by({0, 0.02, 0.05}), {}};
  for (const double unit : {1.0, 1000.0}) {
    const HostCloud wall = wall_ahead(unit);
    const RegistrationResult result =
        align(moved(wall, truth.inverse()), wall,
              {.leaf = 0.05 * unit, .max_distance = 0.5 * unit, .holds_sensor = true});
    EXPECT_EQ(result.unconstrained.size(), 3);
    expect_near(result.T_target_source, truth, 0.005 * unit, 0.1);
  }
}

TEST_P(AssessmentTest, AWallInAMapsFrameDoesNotSlideWhereverZeroIs) {
  const Vec3d middle{3, 0, 0};
  const Pose tilt = Twist::of({0, 0.02, 0.05}, {}).about(middle);
  const HostCloud wall = wall_ahead(1);
  for (const Pose& map : {Pose{}, shift_by({30, 20, 0}), shift_by({500'000, 4'000'000, 100})}) {
    const RegistrationResult result =
        align(moved(wall, map * tilt, float64_layout()), moved(wall, map, float64_layout()),
              {.leaf = 0.05, .max_distance = 0.5});
    EXPECT_EQ(result.unconstrained.size(), 3);
    EXPECT_LT(norm(result.T_target_source * (map * middle) - map * middle), 0.01);
  }
}

TEST_P(AssessmentTest, SixteenBeamsFixAStreetButNotABareFloor) {
  const auto result_in = [&](const sim::Scene& scene) {
    return align(from_message(sim::scan(scene, {.pose = {.x = 0.5}, .seed = 1}, kSixteenBeams)),
                 from_message(sim::scan(scene, {}, kSixteenBeams)));
  };
  expect_accepted(result_in(sim::street()), shift_by({0.5, 0, 0}), 0.03, 0.1);
  EXPECT_TRUE(result_in({.planes = {{{0, 0, 1}}}}).degenerate);
}

TEST_P(AssessmentTest, GentleSlopesHoldAPoseWhereTheGroundIsSurveyedWell) {
  std::mt19937 random(4);
  std::uniform_real_distribution<double> across(-20, 20);
  HostCloud ground;
  for (int i = 0; i < 20000; ++i) {
    const double x = across(random);
    const double y = across(random);
    ground.add({x, y, 0.3 * (std::sin(x / 2) + std::cos(y / 3))});
  }
  const Pose truth{rotation_by({0.01, 0.01, 0.02}), {0.3, 0.2, 0.1}};
  expect_accepted(align(ground, moved(ground, truth), {.leaf = 0}), truth, 1e-3, 0.01);
}

TEST_P(AssessmentTest, APlanarScanIsOfWallsAndNotOfAFloor) {
  constexpr sim::Lidar kPlanar{.beams = 1, .columns = 720, .lowest_elevation = 0};
  const auto result_in = [&](const sim::Scene& scene, const RegistrationOptions& options) {
    const sim::Sweep later{.pose = {.x = 0.3, .y = 0.1, .yaw = 0.07}, .seed = 1};
    return align(from_message(sim::scan(scene, later, kPlanar)),
                 from_message(sim::scan(scene, {}, kPlanar)), options);
  };
  const Pose truth{rotation_by({0, 0, 0.07}), {0.3, 0.1, 0}};
  for (const Method method : kCloudMethods) {
    SCOPED_TRACE(PrintToString(method));
    expect_accepted(result_in(sim::room(), {.method = method, .leaf = 0}), truth, 0.02, 0.3);
  }
  expect_accepted(result_in(sim::room(), {}), truth, 0.01, 0.1);

  const RegistrationResult corridor = result_in(sim::corridor(), {});
  EXPECT_EQ(corridor.unconstrained.size(), 1);
  expect_near(corridor.T_target_source, {truth.rotation, {0, 0.1, 0}}, 0.02, 0.1);
}

TEST_P(AssessmentTest, ADenseScanNeedBeNoTruerThanItsSensor) {
  SKIP_WITHOUT_DATA();
  const Pose estimate = sample_pose("pairs/room/T_scan1_scan2_estimate.txt");
  expect_accepted(align(sample_cloud("pairs/room/room_scan2.pcd"),
                        sample_cloud("pairs/room/room_scan1.pcd"), {.guess = estimate, .leaf = 0}),
                  estimate, 0.03, 0.4);
}

TEST_P(AssessmentTest, PointsThatFormNoSurfaceFixAPoseUnlessTheyFormALine) {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> unit;
  HostCloud cube;
  HostCloud line;
  for (int i = 0; i < 2000; ++i) {
    cube.add(Vec3d{unit(random), unit(random), unit(random)} * 10);
    line.add({1 + 0.01 * i, 2, 3});
  }
  const Pose truth{rotation_by({0, 0.01, 0.02}), {0.1, -0.1, 0.05}};
  const RegistrationOptions icp{.method = Method::kIcp, .leaf = 0};
  expect_accepted(align(cube, moved(cube, truth), icp), truth, 1e-3, 0.01);
  EXPECT_TRUE(align(line, line, icp).degenerate);
}

TEST_P(AssessmentTest, NoWrongPoseIsAccepted) {
  const HostCloud scan = from_message(sim::scan(sim::street(), {}, kFewerColumns));
  const HostCloud next = from_message(sim::scan(sim::street(), {.seed = 1}, kFewerColumns));
  std::mt19937 random(3);
  std::uniform_real_distribution<double> signed_unit(-1, 1);
  int wrong = 0;
  for (int trial = 0; trial < 12; ++trial) {
    const Pose guess{rotation_by({0, 0, trial % 2 * 3.14 + 0.2 * signed_unit(random)}),
                     {12 * signed_unit(random), signed_unit(random), 0}};
    const RegistrationResult result =
        align(next, scan, {.guess = guess, .leaf = 0.4, .min_overlap = 0});
    if (norm(result.T_target_source.translation) < 0.05 &&
        degrees_between(result.T_target_source, {}) < 1)
      continue;
    ++wrong;
    EXPECT_FALSE(result.accepted()) << "trial " << trial;
  }
  EXPECT_GE(wrong, 6);
}

TEST_P(AssessmentTest, MeasuresOverlapAsOpen3dAndPclDo) {
  const sim::Lidar lidar{.beams = 16, .columns = 100};
  const HostCloud source = from_message(sim::scan(sim::room(), {.pose = {.x = 0.2}}, lidar));
  const std::vector<Vec3d> target = from_message(sim::scan(sim::room(), {}, lidar)).positions();
  const RegistrationResult result =
      align(source, cloud_of(target), {.leaf = 0, .max_distance = 0.2, .fitness = true});

  double inliers = 0;
  double inlier_squares = 0;
  double all_squares = 0;
  for (const Vec3d& point : source.positions()) {
    const Vec3d placed = result.T_target_source * point;
    double least = kInfinity;
    for (const Vec3d& other : target) least = std::min(least, squared_norm(other - placed));
    all_squares += least;
    if (least > 0.2 * 0.2) continue;
    ++inliers;
    inlier_squares += least;
  }
  EXPECT_LT(inliers, source.size());
  EXPECT_NEAR(result.inlier_fraction, inliers / source.size(), 1e-9);
  EXPECT_NEAR(result.inlier_rmse, std::sqrt(inlier_squares / inliers), 1e-5);
  EXPECT_NEAR(result.fitness.value_or(0), all_squares / source.size(), 1e-5);
}

// For point-to-point pairs, a twist costs the sum of the points' squared displacements.
TEST_P(AssessmentTest, InformationIsForTwistsInTheSourcesOwnFrame) {
  HostCloud source = from_message(sim::scan(sim::room(), {}, {.beams = 16, .columns = 100}));
  source.origin = {5, -3, 1};
  const Pose truth{rotation_by({0.3, -0.5, 1}), {10, 20, 5}};
  const RegistrationResult result =
      align(source, moved(source, truth), {.method = Method::kIcp, .guess = truth, .leaf = 0});
  const Twist twist{{0.1, -0.2, 0.3, 1, 2, -1}};
  double expected = 0;
  for (const Vec3d& point : source.positions()) {
    expected += squared_norm(cross(twist.turn(), point) + twist.move());
  }
  double found = 0;
  for (size_t i = 0; i < 36; ++i)
    found += twist.at[i / 6] * result.information[i] * twist.at[i % 6];
  EXPECT_NEAR(found / expected, 1, 1e-4);
}

}  // namespace
}  // namespace pointserve::gpu
