#include <numbers>

#include "client/sim/lidar.hpp"
#include "gpu/filters/voxel_grid.hpp"
#include "tests/gpu/registration/fixture.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

using enum Method;
using testing::PrintToString;

class RegistrationTest : public RegistrationFixture {
 protected:
  const HostCloud street_ = street_scan();
  const HostCloud further_on_ = street_scan(0.6, 0.1, 0.03, 1);
  const Pose step_{rotation_by({0, 0, 0.03}), {0.6, 0.1, 0}};
};
INSTANTIATE_ON_EVERY_EXECUTOR(RegistrationTest);

TEST_P(RegistrationTest, ReachesTheReferenceOnRealPairs) {
  SKIP_WITHOUT_DATA();
  struct Pair {
    const char* source;
    const char* target;
    const char* reference;
    std::vector<Method> methods;
    double metres;
    double degrees;
    const char* guess = nullptr;
  };
  const Pair pairs[] = {{"pairs/small_gicp/source.ply",
                         "pairs/small_gicp/target.ply",
                         "pairs/small_gicp/T_target_source.txt",
                         {kGicp, kVgicp, kPointToPlane, kNdt},
                         0.03,
                         0.45},
                        {"pairs/room/room_scan2.pcd",
                         "pairs/room/room_scan1.pcd",
                         "pairs/room/T_scan1_scan2_estimate.txt",
                         {kGicp, kVgicp, kPointToPlane, kNdt},
                         0.03,
                         0.4,
                         "pairs/room/T_scan1_scan2_initial_guess.txt"},
                        {"scans/kitti_00_000001.bin",
                         "scans/kitti_00_000000.bin",
                         "pairs/kitti_00/T_000000_000001_estimate.txt",
                         {kGicp, kVgicp, kPointToPlane, kNdt},
                         0.02,
                         0.15}};
  for (const Pair& pair : pairs) {
    const HostCloud source = sample_cloud(pair.source);
    const HostCloud target = sample_cloud(pair.target);
    const Pose guess = pair.guess != nullptr ? sample_pose(pair.guess) : Pose{};
    for (const Method method : pair.methods) {
      SCOPED_TRACE(PrintToString(method) + " on " + pair.source);
      expect_accepted(align(source, target, {.method = method, .guess = guess}),
                      sample_pose(pair.reference), pair.metres, pair.degrees);
    }
  }
}

TEST_P(RegistrationTest, IcpGivesPclsMatrixForTheBunny) {
  SKIP_WITHOUT_DATA();
  const RegistrationResult result =
      align(sample_cloud("pairs/bunny/bun0.pcd"), sample_cloud("pairs/bunny/bun4.pcd"),
            {.method = kIcp, .leaf = 0, .max_distance = 0.05});
  EXPECT_TRUE(result.accepted());
  const auto found = matrix_of(result.T_target_source);
  const auto expected = matrix_of(sample_pose("pairs/bunny/T_bun4_bun0_pcl_icp.txt"));
  for (size_t i = 0; i < 12; ++i) EXPECT_NEAR(found[i], expected[i], i == 1 ? 1e-2 : 1e-3) << i;
}

TEST_P(RegistrationTest, IcpFitsCupclsPairAsPclDoes) {
  SKIP_WITHOUT_DATA();
  const auto fitness = [&](std::optional<double> max_distance) {
    const RegistrationResult result =
        align(sample_cloud("pairs/cupcl/test_P.pcd"), sample_cloud("pairs/cupcl/test_Q.pcd"),
              {.method = kIcp,
               .leaf = 0,
               .max_distance = max_distance,
               .max_iterations = 20,
               .fitness = true});
    return result.fitness.value_or(kInfinity);
  };
  EXPECT_NEAR(fitness(2), 0.525366, 1e-4);
  EXPECT_LE(fitness({}), 0.5254);
}

TEST_P(RegistrationTest, RecoversTheSimulatorsMotion) {
  for (const Method method : {kGicp, kVgicp, kPointToPlane, kNdt}) {
    SCOPED_TRACE(PrintToString(method));
    expect_accepted(align(further_on_, street_, {.method = method}), step_, 0.015, 0.05);
  }
}

TEST_P(RegistrationTest, RecoversAKnownPoseWithoutDownsampling) {
  const HostCloud scan = from_message(sim::scan(sim::street(), {}, {.beams = 32, .columns = 600}));
  const Pose truth{rotation_by({0.01, -0.02, 0.04}), {0.3, -0.2, 0.05}};
  const HostCloud target = moved(scan, truth);
  for (const Method method : {kIcp, kPointToPlane, kGicp}) {
    SCOPED_TRACE(PrintToString(method));
    const RegistrationResult result = align(scan, target, {.method = method, .leaf = 0});
    expect_accepted(result, truth, 0.001, 0.01);
    EXPECT_EQ(result.inlier_fraction, 1);
    EXPECT_LT(result.inlier_rmse, 1e-3);
    ASSERT_EQ(aligned_.size(), scan.size());
    for (uint32_t i = 0; i < scan.size(); i += 97) {
      EXPECT_LT(norm(aligned_.position(i) - target.position(i)), 1e-3);
      EXPECT_EQ(aligned_.get(i, "ring"), scan.get(i, "ring"));
    }
  }
}

TEST_P(RegistrationTest, TheAlignedCloudsNormalsAndSensorMoveWithItsPoints) {
  const Pose truth{rotation_by({0, 0, std::numbers::pi / 2}), {100, -40, 3}};
  HostCloud source = moved(
      street_, {}, Layout::xyz().with({"normal_x", "normal_y", "normal_z"}, ScalarType::kFloat32));
  for (uint32_t i = 0; i < source.size(); ++i) source.set(i, "normal_x", 1);
  Scan from{upload(source)};
  Scan to{upload(moved(street_, truth))};
  const Cloud aligned = aligned_cloud(
      executor(), register_scans(executor(), from, to, {.guess = truth}), from.cloud, to.cloud);
  const HostCloud points = download(aligned);

  EXPECT_NEAR(points.get(0, "normal_x"), 0, 0.01);
  EXPECT_NEAR(points.get(0, "normal_y"), 1, 0.01);
  const Cloud kept = aligned.settled(executor());
  EXPECT_LT(norm(kept.sensor_position() + kept.origin - truth.translation), 0.05);
}

TEST_P(RegistrationTest, ANoReturnIsNoPointOfTheAlignedCloud) {
  HostCloud source = moved(street_, {});
  const uint32_t no_return = source.add({0, 0, 0});

  const Pose near = shift_by({30, 0, 5});
  align(source, moved(street_, near, float64_layout()), {.guess = near});
  EXPECT_EQ(aligned_.position(no_return), Vec3d{});
  EXPECT_LT(norm(aligned_.position(0) - near * source.position(0)), 0.05);

  const Pose utm = shift_by({494000, 4877000, 120});
  align(source, moved(street_, utm, float64_layout()), {.guess = utm});
  ASSERT_EQ(aligned_.size(), no_return);
  EXPECT_LT(norm(aligned_.position(0) - utm * source.position(0)), 0.05);
}

TEST_P(RegistrationTest, UtmCoordinatesGiveTheSameAlignedPoints) {
  const Pose utm = shift_by({494000, 4877000, 120});
  const HostCloud source = moved(further_on_, utm, float64_layout());
  const HostCloud target = moved(street_, utm, float64_layout());
  for (const Method method : kCloudMethods) {
    SCOPED_TRACE(PrintToString(method));
    align(further_on_, street_, {.method = method});
    const HostCloud local = aligned_;
    align(source, target, {.method = method});
    for (uint32_t i = 0; i < source.size(); i += 997) {
      ASSERT_LT(norm(aligned_.position(i) - utm * local.position(i)), 1e-3);
    }
  }
}

TEST_P(RegistrationTest, MillimetresGiveTheSamePoseScaled) {
  const Pose thousandfold{{{1000, 0, 0}, {0, 1000, 0}, {0, 0, 1000}}};
  const HostCloud source = moved(further_on_, thousandfold);
  const HostCloud target = moved(street_, thousandfold);
  for (const Method method : kCloudMethods) {
    SCOPED_TRACE(PrintToString(method));
    const RegistrationResult plain =
        align(further_on_, street_, {.method = method, .max_distance = 1});
    const RegistrationResult scaled =
        align(source, target, {.method = method, .leaf = 250, .max_distance = 1000});
    const auto [rotation, translation] = plain.T_target_source;
    expect_near(scaled.T_target_source, {rotation, translation * 1000}, 1, 0.002);
    EXPECT_EQ(scaled.accepted(), plain.accepted());
  }
}

TEST_P(RegistrationTest, TheDefaultLengthsKeepUpWithALargeLeaf) {
  expect_accepted(align(further_on_, street_, {.method = kNdt, .leaf = 1}), step_, 0.05, 0.2);

  const Pose thousandfold{{{1000, 0, 0}, {0, 1000, 0}, {0, 0, 1000}}};
  expect_accepted(
      align(moved(further_on_, thousandfold), moved(street_, thousandfold), {.leaf = 250}),
      {step_.rotation, step_.translation * 1000}, 15, 0.05);
}

TEST_P(RegistrationTest, SaysWhyItDidNotConverge) {
  const Pose guess = shift_by({0.1, 0.2, 0.3});
  const auto expect_failure = [&](Method method, const HostCloud& source, const HostCloud& target,
                                  StopReason why) {
    const RegistrationResult result = align(source, target, {.method = method, .guess = guess});
    EXPECT_EQ(result.stop_reason, why);
    EXPECT_FALSE(result.accepted());
    expect_near(result.T_target_source, guess, 1e-9, 1e-9);
  };
  const HostCloud far_off = moved(street_, shift_by({0, 0, 500}));
  for (const Method method : kCloudMethods) {
    SCOPED_TRACE(PrintToString(method));
    expect_failure(method, {}, street_, StopReason::kEmptyCloud);
    expect_failure(method, street_, cloud_of({{0, 0, 0}, {NAN, 0, 0}}), StopReason::kEmptyCloud);
    expect_failure(method, street_, far_off, StopReason::kNoOverlap);

    const RegistrationResult capped =
        align(further_on_, street_, {.method = method, .max_iterations = 1});
    EXPECT_EQ(capped.stop_reason, StopReason::kMaxIterations);
    EXPECT_EQ(capped.iterations, 1);
    EXPECT_FALSE(capped.accepted());
  }
  const HostCloud sparse = cloud_of({{1, 0, 0}, {0, 3, 0}, {0, 0, 5}, {4, 4, 4}});
  expect_failure(kNdt, sparse, sparse, StopReason::kNoOverlap);
}

TEST_P(RegistrationTest, StrayPointsChangeNothing) {
  HostCloud source = further_on_;
  HostCloud target = street_;
  source.add({1e30, 0, 0});
  target.add({-3e6, 1e30, 0});
  for (const Method method : {kGicp, kVgicp, kPointToPlane, kNdt}) {
    SCOPED_TRACE(PrintToString(method));
    expect_accepted(align(source, target, {.method = method}), step_, 0.015, 0.05);
  }
}

TEST_P(RegistrationTest, RobustKernelsIgnoreAnObjectThatMoved) {
  std::vector<Vec3d> points = street_.positions();
  for (size_t i = 0; i < points.size() / 8; ++i) points[i].z += 0.4;
  const HostCloud source = cloud_of(points);
  const auto error = [&](RobustKernel::Kind kind) {
    return norm(
        align(source, street_, {.method = kPointToPlane, .kernel = kind, .kernel_scale = 0.05})
            .T_target_source.translation);
  };
  using enum RobustKernel::Kind;
  const double plain = error(kNone);
  for (const auto kind : {kHuber, kCauchy, kGemanMcClure, kWelsch})
    EXPECT_LT(error(kind), plain / 3);
}

TEST_P(RegistrationTest, AKeptSurfaceGivesTheSameBits) {
  const RegistrationOptions options{.method = kVgicp};
  Scan kept{upload(street_)};
  const Block storage =
      device().allocate(Memory::kDevice, surface_bytes(kept.cloud, options.target_surface()));
  kept.lasting_storage = storage.bytes();
  const auto pose = [&] {
    Scan from{upload(further_on_)};
    const Registration registration = register_scans(executor(), from, kept, options);
    executor().finish();
    return matrix_of(registration.result(executor()).T_target_source);
  };
  const auto built = pose();
  run(further_on_, {VoxelGrid{0.1}});  // Overwrites the lane's memory.
  EXPECT_EQ(pose(), built);
}

TEST_P(RegistrationTest, RefusesBadOptions) {
  const HostCloud cloud = cloud_of({{1, 2, 3}});
  EXPECT_REFUSED(align(cloud, cloud, {.leaf = -1}), "leaf is -1");
  EXPECT_REFUSED(align(cloud, cloud, {.neighbors = 2}), "neighbors is 2");
  EXPECT_REFUSED(align(cloud, cloud, {.max_distance = 0}), "max_distance is 0");
  EXPECT_REFUSED(align(cloud, cloud, {.resolution = NAN}), "resolution is nan");
  EXPECT_REFUSED(align(cloud, cloud, {.kernel_scale = -2}), "kernel_scale is -2");
  EXPECT_REFUSED(align(cloud, cloud, {.max_iterations = 0}), "max_iterations is 0");
}

}  // namespace
}  // namespace pointserve::gpu
