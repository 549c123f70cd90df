#include "gpu/registration/registration.hpp"

#include <numbers>

#include "client/sim/lidar.hpp"
#include "tests/gpu/engine_test.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

void expect_near(const Pose& found, const Pose& truth, double metres, double degrees) {
  const auto [r, t] = truth.inverse() * found;
  const double sine = norm(Vec3d{r.z.y - r.y.z, r.x.z - r.z.x, r.y.x - r.x.y}) / 2;
  const double angle = std::atan2(sine, (r.x.x + r.y.y + r.z.z - 1) / 2);
  EXPECT_LE(norm(t), metres);
  EXPECT_LE(angle * 180 / std::numbers::pi, degrees);
}

HostCloud moved(const HostCloud& cloud, const Pose& pose, const Layout& layout = Layout::xyz()) {
  std::vector<Vec3d> points = cloud.positions();
  for (Vec3d& point : points) point = pose * point;
  return cloud_of(points, layout);
}

class RegistrationTest : public EngineTest {
 protected:
  RegistrationResult align(const HostCloud& source, const HostCloud& target,
                           const RegistrationOptions& options = {}) {
    return twice(
        [&] {
          Scan from{upload(source)};
          Scan to{upload(target)};
          const Registration registration = register_scans(executor(), from, to, options);
          aligned_ = download(aligned_cloud(executor(), registration, from.cloud, to.cloud));
          return registration.result(executor());
        },
        [](const RegistrationResult& r) {
          return std::pair(matrix_of(r.T_target_source), r.information);
        });
  }

  void expect_accepted(const RegistrationResult& result, const Pose& truth, double metres,
                       double degrees) {
    EXPECT_EQ(result.stop_reason, StopReason::kConverged);
    EXPECT_FALSE(result.degenerate);
    EXPECT_TRUE(result.accepted);
    expect_near(result.T_target_source, truth, metres, degrees);
  }

  // The second street scan is taken from here.
  const Pose step_{rotation_by({0, 0, 0.03}), {0.6, 0.1, 0}};
  HostCloud aligned_;
};
INSTANTIATE_ON_EVERY_EXECUTOR(RegistrationTest);

TEST_P(RegistrationTest, ReachesSmallGicpsReference) {
  SKIP_WITHOUT_DATA();
  expect_accepted(align(sample_cloud("pairs/small_gicp/source.ply"),
                        sample_cloud("pairs/small_gicp/target.ply")),
                  sample_pose("pairs/small_gicp/T_target_source.txt"), 0.03, 0.45);
}

TEST_P(RegistrationTest, AlignsTheRoomFromItsGuess) {
  SKIP_WITHOUT_DATA();
  expect_accepted(
      align(sample_cloud("pairs/room/room_scan2.pcd"), sample_cloud("pairs/room/room_scan1.pcd"),
            {.guess = sample_pose("pairs/room/T_scan1_scan2_initial_guess.txt")}),
      sample_pose("pairs/room/T_scan1_scan2_estimate.txt"), 0.03, 0.4);
}

TEST_P(RegistrationTest, AlignsKittiScans) {
  SKIP_WITHOUT_DATA();
  expect_accepted(
      align(sample_cloud("scans/kitti_00_000001.bin"), sample_cloud("scans/kitti_00_000000.bin")),
      sample_pose("pairs/kitti_00/T_000000_000001_estimate.txt"), 0.02, 0.15);
}

TEST_P(RegistrationTest, RecoversTheSimulatorsMotion) {
  expect_accepted(align(street_scan(0.6, 0.1, 0.03, 1), street_scan()), step_, 0.01, 0.05);
}

TEST_P(RegistrationTest, RecoversAKnownPoseWithoutDownsampling) {
  const HostCloud scan = from_message(sim::scan(sim::street(), {}, {.beams = 32, .columns = 600}));
  const Pose truth{rotation_by({0.01, -0.02, 0.04}), {0.3, -0.2, 0.05}};
  const HostCloud target = moved(scan, truth);
  const RegistrationResult result = align(scan, target, {.surface = {.leaf = 0}});
  expect_accepted(result, truth, 0.001, 0.01);
  EXPECT_EQ(result.inlier_fraction, 1);
  EXPECT_LT(result.inlier_rmse, 1e-3);
  ASSERT_EQ(aligned_.size(), scan.size());
  for (uint32_t i = 0; i < scan.size(); i += 97) {
    EXPECT_LT(norm(aligned_.position(i) - target.position(i)), 1e-3);
    EXPECT_EQ(aligned_.get(i, "ring"), scan.get(i, "ring"));
  }
}

TEST_P(RegistrationTest, UtmCoordinatesGiveTheSameAlignedPoints) {
  const HostCloud source = street_scan(0.6, 0.1, 0.03, 1);
  const HostCloud target = street_scan();
  align(source, target);
  const HostCloud local = aligned_;
  const Pose utm = shift_by({494000, 4877000, 120});
  align(moved(source, utm, float64_layout()), moved(target, utm, float64_layout()));
  for (uint32_t i = 0; i < source.size(); i += 997) {
    EXPECT_LT(norm(aligned_.position(i) - utm * local.position(i)), 1e-3);
  }
}

TEST_P(RegistrationTest, MillimetresGiveTheSamePoseScaled) {
  const Pose thousandfold{{{1000, 0, 0}, {0, 1000, 0}, {0, 0, 1000}}};
  const RegistrationResult result =
      align(moved(street_scan(0.6, 0.1, 0.03, 1), thousandfold), moved(street_scan(), thousandfold),
            {.surface = {.leaf = 250}, .max_distance = 1000});
  expect_accepted(result, {step_.rotation, step_.translation * 1000}, 10, 0.05);
}

TEST_P(RegistrationTest, SaysWhyItDidNotConverge) {
  const HostCloud scan = street_scan();
  const Pose guess = shift_by({0.1, 0.2, 0.3});
  const auto expect_failure = [&](const HostCloud& source, const HostCloud& target,
                                  StopReason why) {
    const RegistrationResult result = align(source, target, {.guess = guess});
    EXPECT_EQ(result.stop_reason, why);
    EXPECT_FALSE(result.accepted);
    EXPECT_EQ(result.inlier_fraction, 0);
    expect_near(result.T_target_source, guess, 1e-9, 1e-9);
  };
  expect_failure({}, scan, StopReason::kEmptyCloud);
  expect_failure(scan, cloud_of({{0, 0, 0}, {NAN, 0, 0}}), StopReason::kEmptyCloud);
  expect_failure(scan, moved(scan, shift_by({0, 0, 500})), StopReason::kNoOverlap);

  const RegistrationResult capped =
      align(street_scan(0.6, 0.1, 0.03, 1), scan, {.max_iterations = 1});
  EXPECT_EQ(capped.stop_reason, StopReason::kMaxIterations);
  EXPECT_EQ(capped.iterations, 1);
  EXPECT_FALSE(capped.accepted);
}

TEST_P(RegistrationTest, ACorridorIsDegenerate) {
  const auto scan_at = [](double x, uint64_t seed) {
    return from_message(sim::scan(sim::corridor(), {.pose = {.x = x}, .seed = seed}));
  };
  const RegistrationResult result = align(scan_at(0.4, 1), scan_at(0, 2));
  EXPECT_TRUE(result.degenerate);
  EXPECT_FALSE(result.accepted);
}

TEST_P(RegistrationTest, AKeptSurfaceGivesTheSameBits) {
  const HostCloud source = street_scan(0.6, 0.1, 0.03, 1);
  const HostCloud target = street_scan();
  Scan kept{upload(target)};
  const Block storage = device().allocate(Memory::kDevice, surface_bytes(kept.cloud));
  kept.lasting_storage = storage.bytes();
  const auto pose = [&] {
    Scan from{upload(source)};
    const Registration registration = register_scans(executor(), from, kept, {});
    executor().finish();
    return matrix_of(registration.result(executor()).T_target_source);
  };
  const auto built = pose();
  run(source, {VoxelGrid{0.1}});  // Overwrites the lane's memory.
  EXPECT_EQ(pose(), built);
}

TEST_P(RegistrationTest, RefusesBadOptions) {
  const HostCloud cloud = cloud_of({{1, 2, 3}});
  EXPECT_REFUSED(align(cloud, cloud, {.surface = {.leaf = -1}}), "leaf is -1");
  EXPECT_REFUSED(align(cloud, cloud, {.surface = {.neighbors = 2}}), "neighbors is 2");
  EXPECT_REFUSED(align(cloud, cloud, {.max_distance = 0}), "max_distance is 0");
  EXPECT_REFUSED(align(cloud, cloud, {.max_iterations = 0}), "max_iterations is 0");
}

}  // namespace
}  // namespace pointserve::gpu
