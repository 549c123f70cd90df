#include "gpu/filters/point_steps.hpp"
#include "gpu/segmentation/clusters.hpp"
#include "gpu/segmentation/plane.hpp"
#include "tests/gpu/engine_test.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

// By flooding, the largest first and then the earliest.
std::vector<std::vector<uint32_t>> reference_clusters(const std::vector<Vec3d>& points,
                                                      float tolerance) {
  std::vector<std::vector<uint32_t>> clusters;
  std::vector<bool> taken(points.size());
  for (uint32_t seed = 0; seed < points.size(); ++seed) {
    if (taken[seed]) continue;
    taken[seed] = true;
    std::vector<uint32_t> members{seed};
    for (size_t next = 0; next < members.size(); ++next) {
      for (uint32_t i = 0; i < points.size(); ++i) {
        if (taken[i] || !(squared_norm(points[i].as<float>() - points[members[next]].as<float>()) <
                          tolerance * tolerance))
          continue;
        taken[i] = true;
        members.push_back(i);
      }
    }
    std::ranges::sort(members);
    clusters.push_back(members);
  }
  std::ranges::stable_sort(clusters, std::greater(), &std::vector<uint32_t>::size);
  return clusters;
}

ON_EVERY_EXECUTOR(SegmentationTest);

TEST_P(SegmentationTest, ClustersGivePclsAnswer) {
  SKIP_WITHOUT_DATA();
  const auto report = std::any_cast<ClustersReport>(
      run(sample_cloud("scans/cupcl_sample.pcd"), {PassThrough{"z", -1.4}, Clusters{0.5, 10}})
          .reports[1]
          .detail);
  EXPECT_EQ(report.count, 93);
  EXPECT_EQ(report.largest.at(0).size, 20958);
}

TEST_P(SegmentationTest, ClustersMatchAFloodFill) {
  std::mt19937 random(1);
  for (const Clusters step :
       {Clusters{0.0625}, Clusters{0.25, 2, 40}, Clusters{0.5, 3}, Clusters{2}, Clusters{64}}) {
    std::vector<Vec3d> points = clumpy_points(random, 2500);
    points.resize(3000);  // No-returns.
    points.insert(
        points.end(),
        {{5000, 0, 0}, {5000, 0.03125, 0}, {1e30F, 0, 0}, {1e30F, 0.03125, 0}, {-1e30F, 0, 0}});
    std::ranges::shuffle(points, random);
    auto expected = reference_clusters(points, static_cast<float>(step.tolerance));
    std::erase_if(expected, [&](const auto& c) {
      return c.size() < step.min_size || c.size() > step.max_size;
    });

    const FilterResult result = run(cloud_of(points), {step});
    const auto report = std::any_cast<ClustersReport>(result.reports[0].detail);
    ASSERT_EQ(report.count, expected.size()) << "tolerance " << step.tolerance;
    std::map<uint32_t, uint32_t> labels;
    for (uint32_t label = 0; label < expected.size(); ++label) {
      Box<double> box;
      for (const uint32_t i : expected[label]) box.add(points[i]), labels[i] = label;
      ASSERT_EQ(report.largest[label].size, expected[label].size());
      ASSERT_EQ(report.largest[label].box.min, box.min);
      ASSERT_EQ(report.largest[label].box.max, box.max);
    }
    ASSERT_EQ(result.cloud.size(), labels.size());
    for (uint32_t row = 0; const auto& [i, label] : labels) {
      ASSERT_EQ(result.cloud.position(row), points[i]);
      ASSERT_EQ(result.cloud.get(row++, "label"), label);
    }
  }
}

TEST_P(SegmentationTest, PointsExactlyTheToleranceApartAreNotConnected) {
  const HostCloud cloud = cloud_of({{0, 0, 0}, {0.5, 0, 0}, {0.75, 0, 0}});
  EXPECT_EQ(std::any_cast<ClustersReport>(run(cloud, {Clusters{0.5}}).reports[0].detail).count, 2);
}

TEST_P(SegmentationTest, FindsAKnownPlaneAmongClutterAndNoReturns) {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> draw(-20, 20);
  const Pose ground{rotation_by({0.1, -0.05, 0}), {0, 0, -1.7}};
  std::vector<Vec3d> points(3000);
  for (int i = 0; i < 16000; ++i) {
    points.push_back(ground * Vec3d{draw(random), draw(random),
                                    i % 2 == 0 ? draw(random) / 1000 : 21 + draw(random)});
  }
  const HostCloud cloud = cloud_of(points);
  const FilterResult inliers = run(cloud, {Plane{0.05}});
  const auto report = std::any_cast<PlaneReport>(inliers.reports[0].detail);
  const Vec3d up = ground.rotation * Vec3d{0, 0, 1};
  EXPECT_THAT(*report.coefficients,
              testing::Pointwise(testing::DoubleNear(5e-4),
                                 {up.x, up.y, up.z, -dot(up, ground.translation)}));
  EXPECT_EQ(report.inliers, 8000);
  EXPECT_EQ(inliers.cloud.size(), 8000);
  EXPECT_EQ(run(cloud, {Plane{.threshold = 0.05, .keep_inliers = false, .seed = 7}}).cloud.size(),
            11000);
}

TEST_P(SegmentationTest, ALineHasNoPlane) {
  const HostCloud line = cloud_of({{1, 1, 1}, {2, 2, 2}, {3, 3, 3}, {5, 5, 5}});
  const FilterResult result = run(line, {Plane{.threshold = 0.1, .keep_inliers = false}});
  EXPECT_FALSE(std::any_cast<PlaneReport>(result.reports[0].detail).coefficients);
  EXPECT_EQ(result.cloud.bytes, line.bytes);
}

}  // namespace
}  // namespace pointserve::gpu
