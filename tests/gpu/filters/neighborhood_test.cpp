// The steps that search: outliers and normals.

#include "gpu/filters/normals.hpp"
#include "gpu/filters/outliers.hpp"
#include "gpu/filters/point_steps.hpp"
#include "tests/gpu/engine_test.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

Vec3d normal_of(const HostCloud& cloud, uint32_t i) {
  return {cloud.get(i, "normal_x"), cloud.get(i, "normal_y"), cloud.get(i, "normal_z")};
}

// A heap of no-returns and some far strays, among ordinary points.
std::vector<Vec3d> awkward_points() {
  std::mt19937 random(1);
  std::vector<Vec3d> points = clumpy_points(random, 1500);
  points.resize(2500);
  points.insert(points.end(), {{4000, 0, 0}, {4000, 0.5, 0}, {-9000, 7000, 50}});
  std::ranges::shuffle(points, random);
  return points;
}

std::vector<double> sorted_distances(const std::vector<Vec3d>& points, Vec3d from, size_t k) {
  std::vector<double> distances;
  distances.reserve(points.size());
  for (const Vec3d& point : points) distances.push_back(norm(point - from));
  std::ranges::partial_sort(distances, distances.begin() + static_cast<std::ptrdiff_t>(k));
  distances.resize(k);
  return distances;
}

ON_EVERY_EXECUTOR(NeighborhoodTest);

TEST_P(NeighborhoodTest, OutliersGivePclsAnswers) {
  SKIP_WITHOUT_DATA();
  const HostCloud scan = sample_cloud("scans/cupcl_sample.pcd");
  EXPECT_EQ(run(scan, {StatisticalOutliers{20, 1}}).cloud.size(), 114246);
  EXPECT_EQ(run(scan, {RadiusOutliers{0.5, 5}}).cloud.size(), 117622);
}

TEST_P(NeighborhoodTest, StatisticalOutliersMatchTheirDefinition) {
  const std::vector<Vec3d> points = awkward_points();
  constexpr uint32_t kNeighbors = 70;
  std::vector<double> means;
  double sum = 0;
  double squares = 0;
  for (const Vec3d& point : points) {
    double& mean = means.emplace_back();
    for (const double distance : sorted_distances(points, point, kNeighbors + 1))
      mean += distance / kNeighbors;
    sum += mean;
    squares += mean * mean;
  }
  const auto count = static_cast<double>(points.size());
  const double threshold =
      sum / count - 0.03 * std::sqrt((squares - sum * sum / count) / (count - 1));
  std::vector<Vec3d> expected;
  for (size_t i = 0; i < points.size(); ++i) {
    if (means[i] <= threshold) expected.push_back(points[i]);
  }
  ASSERT_GT(expected.size(), 1000);
  EXPECT_TRUE(run(cloud_of(points), {StatisticalOutliers{kNeighbors, -0.03}}).cloud.positions() ==
              expected);
}

TEST_P(NeighborhoodTest, RadiusOutliersMatchTheirDefinition) {
  const std::vector<Vec3d> points = awkward_points();
  for (const uint32_t least : {0, 1, 40, 999, 1200}) {
    std::vector<Vec3d> expected;
    std::ranges::copy_if(points, std::back_inserter(expected), [&](Vec3d point) {
      return std::ranges::count_if(
                 points, [&](Vec3d other) { return squared_norm(other - point) <= 0.25; }) > least;
    });
    EXPECT_TRUE(run(cloud_of(points), {RadiusOutliers{0.5, least}}).cloud.positions() == expected)
        << least;
  }
}

TEST_P(NeighborhoodTest, AStrayBeyondFloat32IsAnOutlierAndSpoilsNothing) {
  std::mt19937 random(2);
  HostCloud cloud = cloud_of(clumpy_points(random, 500));
  const HostCloud expected = run(cloud, {StatisticalOutliers{10}}).cloud;
  cloud.add({1e30, 0, 0});
  EXPECT_EQ(run(cloud, {StatisticalOutliers{10}}).cloud.bytes, expected.bytes);
  EXPECT_NEAR(norm(normal_of(run(cloud, {Normals{10}}).cloud, 500)), 1, 1e-6);
}

TEST_P(NeighborhoodTest, SmallCloudsUseTheNeighboursThatThereAre) {
  EXPECT_EQ(run(cloud_of({{1, 2, 3}}), {StatisticalOutliers{20}}).cloud.size(), 1);
  EXPECT_EQ(run(cloud_of({{1, 2, 3}}), {RadiusOutliers{1, 1}}).cloud.size(), 0);
  const HostCloud triangle = run(cloud_of({{0, 0, 2}, {1, 0, 2}, {0, 1, 2}}), {Normals{20}}).cloud;
  EXPECT_LT(norm(normal_of(triangle, 0) - Vec3d{0, 0, -1}), 1e-6);
  const HostCloud line =
      run(cloud_of({{1, 1, 1}, {2, 3, 4}, {3, 5, 7}, {4, 7, 10}}), {Normals{4}}).cloud;
  EXPECT_NEAR(dot(normal_of(line, 1), Vec3d{1, 2, 3}), 0, 1e-5);
  EXPECT_NEAR(line.get(1, "curvature"), 0, 1e-6);
}

TEST_P(NeighborhoodTest, NormalsReplaceThoseOfOtherNames) {
  for (const auto& [x, y, z] : {std::array{"nx", "ny", "nz"}, {"NormalX", "NormalY", "NormalZ"}}) {
    const HostCloud floor = cloud_of({{0, 0, -1}, {1, 0, -1}, {0, 1, -1}},
                                     Layout::xyz().with({x, y, z}, ScalarType::kFloat32));
    const HostCloud result = run(floor, {Normals{3}}).cloud;
    EXPECT_EQ(result.layout.names(), "x, y, z, normal_x, normal_y, normal_z, curvature");
    EXPECT_NEAR(result.get(0, "normal_z"), 1, 1e-6);
  }
}

TEST_P(NeighborhoodTest, NormalsOfASphereFaceTheSensorWhereverItIsMoved) {
  std::mt19937 random(3);
  std::normal_distribution<double> draw;
  std::vector<Vec3d> sphere(9000);
  for (Vec3d& point : sphere) {
    point = {draw(random), draw(random), draw(random)};
    point = point * (5 / norm(point));
  }
  const Pose pose{rotation_by({0.5, 0.2, -1}), {30, -20, 4}};
  const Transform move{{pose.rotation, pose.translation}};
  const HostCloud cloud = cloud_of(sphere, driver_layouts()[0]);
  for (const auto& steps : {std::vector<Step>{move, Normals{60}},
                            {Normals{60}, move},
                            {Normals{5}, move, Normals{60}}}) {
    const HostCloud result = run(cloud, steps).cloud;
    ASSERT_EQ(result.layout.stride(), 40);
    for (uint32_t i = 0; i < result.size(); ++i) {
      ASSERT_GT(dot(normal_of(result, i), pose.translation - result.position(i)) / 5, 0.998);
    }
  }
}

}  // namespace
}  // namespace pointserve::gpu
