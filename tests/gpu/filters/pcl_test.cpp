// Each step beside PCL itself, on real scans and on seeded random clouds and parameters.

#include <numbers>
#include <set>

#include "bench/filters/pcl_peer.hpp"
#include "gpu/filters/normals.hpp"
#include "gpu/filters/outliers.hpp"
#include "gpu/filters/point_steps.hpp"
#include "gpu/filters/voxel_grid.hpp"
#include "gpu/math/symmetric.hpp"
#include "gpu/segmentation/clusters.hpp"
#include "gpu/segmentation/plane.hpp"
#include "tests/gpu/engine_test.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

// Not if the kth neighbour ties with the next, nor if the two least variances are close.
bool is_well_conditioned(const std::vector<Vec3d>& points, Vec3d at, uint32_t k) {
  std::vector<Vec3d> near(k + 1);
  const auto distance = [at](Vec3d point) { return squared_norm(point - at); };
  std::ranges::partial_sort_copy(points, near, {}, distance, distance);
  if (distance(near[k]) <= distance(near[k - 1]) * 1.0001) return false;
  Vec3d mean;
  Sym3<double> scatter;
  for (uint32_t j = 0; j < k; ++j) mean = mean + near[j] / k;
  for (uint32_t j = 0; j < k; ++j) scatter = scatter + Sym3<double>::outer(near[j] - mean);
  const auto rest = scatter - Sym3<double>::diagonal(smallest_eigenpair(scatter).value);
  const double gaps = rest.xx * rest.yy + rest.yy * rest.zz + rest.zz * rest.xx -
                      rest.xy * rest.xy - rest.yz * rest.yz - rest.xz * rest.xz;
  return gaps > 0.02 * scatter.trace() * scatter.trace();
}

class PclTest : public EngineTest {
 protected:
  void SetUp() override {
    if (!peer::has_pcl()) GTEST_SKIP() << "skipped: PCL is not installed";
    EngineTest::SetUp();
  }

  void use(const std::vector<Vec3d>& points) {
    cloud_ = HostCloud{Layout::xyz().with({"index"}, ScalarType::kUint32)};
    for (const Vec3d& point : points) {
      const uint32_t i = cloud_.add(point);
      cloud_.set(i, "index", i);
    }
  }

  std::pair<HostCloud, peer::PclAnswer> both(const Step& step) {
    return {run(cloud_, {step}).cloud, *peer::run_pcl(cloud_.positions(), step)};
  }

  void expect_same_points(const Step& step) {
    const auto [ours, theirs] = both(step);
    EXPECT_TRUE(ours.bytes == cloud_.subset({theirs.kept.begin(), theirs.kept.end()}).bytes)
        << "step " << step.kind().name() << " keeps " << ours.size() << ", and PCL "
        << theirs.kept.size();
  }

  void expect_near_points(const Step& step) {
    const auto [ours, theirs] = both(step);
    ASSERT_EQ(ours.size(), theirs.points.size());
    for (uint32_t i = 0; i < ours.size(); ++i) {
      ASSERT_LT(norm(ours.position(i) - theirs.points[i].as<double>()), 1e-3) << i;
    }
  }

  void expect_same_clusters(const Clusters& step) {
    const auto [ours, theirs] = both(step);
    std::vector<std::vector<int>> clusters(theirs.clusters.size());
    for (uint32_t i = 0; i < ours.size(); ++i) {
      clusters.at(static_cast<size_t>(ours.get(i, "label")))
          .push_back(static_cast<int>(ours.get(i, "index")));
    }
    for (size_t c = 0; c < clusters.size(); ++c)
      ASSERT_EQ(clusters[c].size(), theirs.clusters[c].size());
    EXPECT_TRUE(std::set(clusters.begin(), clusters.end()) ==
                std::set(theirs.clusters.begin(), theirs.clusters.end()));
  }

  void expect_same_normals(const Normals& step) {
    const auto [ours, theirs] = both(step);
    const std::vector<Vec3d> points = cloud_.positions();
    int compared = 0;
    for (uint32_t i = 0; i < ours.size(); i += 1 + ours.size() / 150) {
      if (!is_well_conditioned(points, points[i], step.neighbors)) continue;
      const auto [x, y, z, curvature] = theirs.normals[i];
      const Vec3d normal{ours.get(i, "normal_x"), ours.get(i, "normal_y"), ours.get(i, "normal_z")};
      const bool edge_on = std::abs(dot(normal, points[i])) < 1e-3 * norm(points[i]);
      const double sign = edge_on && dot(normal, Vec3d{x, y, z}) < 0 ? -1 : 1;
      EXPECT_LT(norm(normal * sign - Vec3d{x, y, z}), 0.1 * std::numbers::pi / 180) << i;
      EXPECT_NEAR(ours.get(i, "curvature"), curvature, 1e-3) << i;
      ++compared;
    }
    EXPECT_GT(compared, 20);
  }

  void compare_every_step(double detail) {
    const auto about = [&](double value) {
      return value * std::uniform_real_distribution(0.5, 1.5)(random_);
    };
    const auto up_to = [&](uint32_t most) { return static_cast<uint32_t>(1 + random_() % most); };
    const double far = 60 * detail;
    const Pose pose{rotation_by({about(0.2), about(-0.1), about(1)}), {about(1), about(2), 0}};
    expect_same_points(PassThrough{"y", about(-far), about(far), up_to(2) == 1});
    expect_same_points(CropBox{{about(-far), -far, -far}, {far, about(far), far}, up_to(2) == 1});
    expect_same_points(CropBox{{-far, -far, -far}, {far, far, far}, false, pose});
    expect_near_points(Transform{{pose.rotation, pose.translation}});
    expect_near_points(VoxelGrid{about(4 * detail), up_to(3)});
    expect_same_points(StatisticalOutliers{up_to(50), about(1)});
    expect_same_points(RadiusOutliers{about(3 * detail), up_to(40)});
    expect_same_normals(Normals{10 + up_to(30)});
    expect_same_clusters(Clusters{about(2 * detail), up_to(20), 5000});
  }

  std::mt19937 random_{1};
  HostCloud cloud_;
};
INSTANTIATE_ON_EVERY_EXECUTOR(PclTest);

TEST_P(PclTest, RealScans) {
  SKIP_WITHOUT_DATA();
  for (const auto& [file, detail] : {std::pair{"scans/cupcl_sample.pcd", 0.1},
                                     {"scans/nuscenes_lidar_top.pcd.bin", 0.1},
                                     {"scans/velodyne_vlp16.pcd", 0.05},
                                     {"formats/compressed_ring_time.pcd", 0.1}}) {
    SCOPED_TRACE(file);
    use(sample_cloud(file).positions());
    compare_every_step(detail);
  }
}

TEST_P(PclTest, RandomClouds) {
  for (int round = 0; round < 8; ++round) {
    SCOPED_TRACE(round);
    use(clumpy_points(random_, 100 + random_() % 4000));
    compare_every_step(0.15);
  }
}

TEST_P(PclTest, PlanesHaveAtLeastAsManyInliers) {
  SKIP_WITHOUT_DATA();
  for (const char* file :
       {"scans/cupcl_sample.pcd", "scans/kitti_00_000000.bin", "scans/nuscenes_lidar_top.pcd.bin",
        "scans/velodyne_vlp16.pcd", "pairs/room/room_scan1.pcd", "pairs/small_gicp/source.ply",
        "formats/ascii_nan_normals.pcd", "formats/compressed_organized_nan.pcd"}) {
    use(sample_cloud(file).positions());
    for (const double threshold : {0.01, 0.03, 0.05, 0.1, 0.2, 0.3}) {
      const auto [ours, theirs] = both(Plane{threshold});
      EXPECT_GE(ours.size(), theirs.kept.size()) << file << " at " << threshold;
    }
  }
}

}  // namespace
}  // namespace pointserve::gpu
