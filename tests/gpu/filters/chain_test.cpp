// What holds for every step, and for chains of them.

#include <numeric>

#include "gpu/cloud/convert.hpp"
#include "gpu/filters/normals.hpp"
#include "gpu/filters/outliers.hpp"
#include "gpu/filters/point_steps.hpp"
#include "gpu/filters/voxel_grid.hpp"
#include "gpu/segmentation/clusters.hpp"
#include "gpu/segmentation/plane.hpp"
#include "tests/gpu/engine_test.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

const Pose kPose{rotation_by({0.1, -0.2, 0.7}), {1, 2, -0.5}};

// One of each kind that needs no times, with lengths in proportion to `scale`.
std::vector<Step> every_step(double scale = 1) {
  return {PassThrough{"y", -15 * scale, 12 * scale},
          CropBox{Vec3d{-1, -2, -1} * scale, Vec3d{2, 1, 1} * scale, true, kPose},
          Range{0.5 * scale, 30 * scale},
          Transform{{kPose.rotation, kPose.translation}},
          VoxelGrid{0.1 * scale},
          StatisticalOutliers{8, 2},
          RadiusOutliers{scale, 2},
          Normals{6},
          Plane{.threshold = 0.2 * scale, .keep_inliers = false},
          Clusters{scale, 2}};
}

ON_EVERY_EXECUTOR(ChainTest);

TEST_P(ChainTest, AnyOrderEqualsItsStepsOneByOne) {
  std::mt19937 random(1);
  for (int round = 0; round < 8; ++round) {
    HostCloud cloud = cloud_of(clumpy_points(random, 3000), driver_layouts()[round % 4]);
    cloud.add({NAN, 0, 0});
    std::vector<Step> steps = every_step();
    steps[7] = Normals{6, Vec3d{1, 2, 3}};
    steps.emplace_back(PassThrough{"x", -20, 20});
    std::ranges::shuffle(steps, random);
    const FilterResult whole = run(cloud, steps);
    for (size_t i = 0; i < steps.size(); ++i) {
      EXPECT_EQ(whole.reports[i].points_in, cloud.size());
      EXPECT_EQ(whole.reports[i].non_finite, i == 0 ? 1 : 0);
      cloud = run(cloud, {steps[i]}).cloud;
      EXPECT_EQ(whole.reports[i].points_out, cloud.size());
    }
    EXPECT_GT(cloud.size(), 0);
    EXPECT_TRUE(whole.cloud.bytes == cloud.bytes) << "round " << round;
  }
}

TEST_P(ChainTest, TinyAndFlatCloudsGiveFiniteResults) {
  std::vector<Vec3d> line(50);
  for (size_t i = 0; i < line.size(); ++i) line[i] = Vec3d{1, 2, 0.5} * (3 + 0.125 * i);
  for (const auto& points : {std::vector<Vec3d>{},
                             {{5, 5, 5}},
                             {{5, 5, 5}, {5, 5, 5.5}},
                             line,
                             std::vector(40, Vec3d{5, 5, 5})}) {
    for (const Step& step : every_step()) {
      const HostCloud result = run(cloud_of(points), {step}).cloud;
      EXPECT_LE(result.size(), points.size());
      for (uint32_t i = 0; i < result.size(); ++i) {
        for (const Field& field : result.layout.fields())
          ASSERT_TRUE(std::isfinite(result.get(i, field.name)));
      }
    }
  }
}

TEST_P(ChainTest, AnOrganisedCloudIsItsFinitePointsAlone) {
  SKIP_WITHOUT_DATA();
  const HostCloud holes = sample_cloud("formats/compressed_organized_nan.pcd");
  std::vector<Vec3d> points = holes.positions();
  std::erase_if(points, [](Vec3d point) { return !is_finite(point); });
  const HostCloud finite = cloud_of(points);
  for (const Step& step : every_step(0.05)) {
    next_request();
    const Filtered with_holes = filter(executor(), upload(holes), {&step, 1});
    const Filtered without = filter(executor(), upload(finite), {&step, 1});
    EXPECT_TRUE(download(with_holes.cloud).bytes == download(without.cloud).bytes)
        << step.kind().name();
    EXPECT_EQ(with_holes.reports[0](executor()).non_finite, 307200 - 242749);
  }
}

TEST_P(ChainTest, UtmCoordinatesAreRightToAMillimetre) {
  SKIP_WITHOUT_DATA();
  const HostCloud utm = sample_cloud("formats/double_xyz_utm.pcd");
  const Vec3d centre{494400, 4878000, 0};  // A multiple of the leaf.
  std::vector<Vec3d> points = utm.positions();
  for (Vec3d& point : points) point = point - centre;
  const HostCloud near_zero = cloud_of(points, float64_layout());

  std::vector<std::pair<Step, Step>> pairs{
      {PassThrough{"X", centre.x - 100, centre.x + 50}, PassThrough{"x", -100, 50}},
      {CropBox{{-90, -200, 0}, {300, 80, 150}, false, shift_by(centre) * kPose},
       CropBox{{-90, -200, 0}, {300, 80, 150}, false, kPose}},
      {Transform{{kPose.rotation, centre - kPose.rotation * centre}}, Transform{{kPose.rotation}}}};
  for (const Step& step :
       std::vector<Step>{VoxelGrid{100}, StatisticalOutliers{8}, RadiusOutliers{40, 3}, Normals{8},
                         Plane{2}, Clusters{35, 3}}) {
    pairs.emplace_back(step, step);
  }
  for (const auto& [there, here] : pairs) {
    const HostCloud result = run(utm, {there}).cloud;
    const HostCloud expected = run(near_zero, {here}).cloud;
    ASSERT_EQ(result.size(), expected.size()) << there.kind().name();
    ASSERT_GT(result.size(), 10) << there.kind().name();
    for (uint32_t i = 0; i < result.size(); ++i)
      ASSERT_LT(norm(result.position(i) - centre - expected.position(i)), 1e-3);
  }
}

TEST_P(ChainTest, IndicesLeadBackToTheInput) {
  std::mt19937 random(2);
  HostCloud cloud =
      cloud_of(clumpy_points(random, 5000), Layout::xyz().with({"id"}, ScalarType::kUint32));
  for (uint32_t i = 0; i < cloud.size(); ++i) cloud.set(i, "id", i);
  Cloud input = upload(cloud);
  input.lineage.tracks_input_index = true;
  const Cloud output = filter(executor(), input, every_step()).cloud;
  const std::vector<uint32_t> indices = download(input_indices(executor(), output), output.size);
  const HostCloud result = download(output);
  ASSERT_GT(result.size(), 100);
  for (uint32_t i = 0; i < result.size(); ++i) ASSERT_EQ(indices.at(i), result.get(i, "id"));
}

TEST_P(ChainTest, ChosenFieldsArePacked) {
  HostCloud cloud{driver_layouts()[1]};
  cloud.set(cloud.add({1, 2, 3}), "ring", 77);
  const auto choose = [&](std::vector<std::string> names) {
    return download(select_fields(executor(), upload(cloud), names));
  };
  const HostCloud chosen = choose({"RING", "x", "y", "z"});
  EXPECT_EQ(chosen.layout.stride(), 14);
  EXPECT_EQ(chosen.get(0, "ring"), 77);
  EXPECT_EQ(chosen.position(0), (Vec3d{1, 2, 3}));
  EXPECT_REFUSED(choose({"x", "y"}), "must include x, y and z");
  EXPECT_REFUSED(choose({"x", "y", "z", "X"}), "twice");
  EXPECT_REFUSED(choose({"x", "y", "z", "rgb"}), "its fields are: x, y, z, intensity");
}

TEST_P(ChainTest, RefusesBadParameters) {
  const HostCloud cloud = cloud_of({{1, 2, 3}});
  EXPECT_REFUSED(run(cloud, {CropBox{{0, 1, 0}, {1, 0, 1}}}), "min 1 must not be above max 0");
  EXPECT_REFUSED(run(cloud, {Range{-1}}), "min is -1");
  EXPECT_REFUSED(run(cloud, {StatisticalOutliers{0}}), "neighbors is 0");
  EXPECT_REFUSED(run(cloud, {StatisticalOutliers{5, NAN}}), "stddev is nan");
  EXPECT_REFUSED(run(cloud, {RadiusOutliers{0}}), "radius is 0");
  EXPECT_REFUSED(run(cloud, {Normals{2}}), "neighbors is 2");
  EXPECT_REFUSED(run(cloud, {Plane{-1}}), "threshold is -1");
  EXPECT_REFUSED(run(cloud, {Plane{1, 0}}), "iterations is 0");
  EXPECT_REFUSED(run(cloud, {Clusters{NAN}}), "tolerance is nan");
  EXPECT_REFUSED(run(cloud, {Clusters{1, 10, 5}}), "max_size is 5");
}

}  // namespace
}  // namespace pointserve::gpu
