#include <map>

#include "gpu/filters/point_steps.hpp"
#include "gpu/filters/voxel_grid.hpp"
#include "tests/gpu/engine_test.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

// Each cell's points, in the order z, y, x.
std::vector<std::vector<uint32_t>> reference_cells(const HostCloud& cloud, double leaf) {
  const bool in_float64 = cloud.layout.has_float64_axes() || !(cloud.origin == Vec3d{});
  const auto cell = [&](double value) -> double {
    return in_float64 ? std::floor(value / leaf)
                      : std::floor(static_cast<float>(value) * (1 / static_cast<float>(leaf)));
  };
  std::map<std::array<double, 3>, std::vector<uint32_t>> cells;
  for (uint32_t i = 0; i < cloud.size(); ++i) {
    const Vec3d p = cloud.position(i);
    if (is_finite(p)) cells[{cell(p.z), cell(p.y), cell(p.x)}].push_back(i);
  }
  std::vector<std::vector<uint32_t>> ordered;
  ordered.reserve(cells.size());
  for (auto& [key, points] : cells) ordered.push_back(std::move(points));
  return ordered;
}

class VoxelGridTest : public EngineTest {
 protected:
  void expect_reference(const HostCloud& cloud, VoxelGrid step) {
    auto cells = reference_cells(cloud, step.leaf);
    std::erase_if(cells, [&](const auto& cell) { return cell.size() < step.min_points; });
    const HostCloud result = run(cloud, {step}).cloud;
    ASSERT_EQ(result.size(), cells.size()) << "leaf " << step.leaf;
    for (const Field& field : cloud.layout.fields()) {
      const bool identifier = field.name == "ring" || field.name == "tag" || field.name == "line" ||
                              field.name == "label";
      for (size_t c = 0; c < cells.size(); ++c) {
        double mean = 0;
        for (const uint32_t i : cells[c]) mean += cloud.get(i, field.name) / cells[c].size();
        const double tolerance = !is_floating(field.type) ? 0.5001
                                 : field.type == ScalarType::kFloat32
                                     ? 1e-7 * (std::abs(mean) + 1)
                                     : 1e-12 * (std::abs(mean) + 1);
        ASSERT_NEAR(result.get(c, field.name),
                    identifier ? cloud.get(cells[c][0], field.name) : mean, tolerance)
            << field.name << " of cell " << c << " at leaf " << step.leaf;
      }
    }
  }
};
INSTANTIATE_ON_EVERY_EXECUTOR(VoxelGridTest);

TEST_P(VoxelGridTest, GivesPclsAnswers) {
  SKIP_WITHOUT_DATA();
  const HostCloud scan = sample_cloud("scans/cupcl_sample.pcd");
  EXPECT_EQ(run(scan, {VoxelGrid{1}}).cloud.size(), 3440);
  EXPECT_EQ(run(scan, {VoxelGrid{0.2}}).cloud.size(), 28975);
  EXPECT_EQ(run(scan, {VoxelGrid{0.1}}).cloud.size(), 57892);
}

TEST_P(VoxelGridTest, MatchesAReferenceForEveryDriver) {
  std::mt19937 random(1);
  std::vector<Layout> layouts = driver_layouts();
  layouts.push_back(float64_layout());
  for (const Layout& layout : layouts) {
    HostCloud cloud = cloud_of(clumpy_points(random, 1 + random() % 9000), layout);
    for (const Field& field : layout.fields().subspan(3)) {
      for (uint32_t i = 0; i < cloud.size(); ++i) cloud.set(i, field.name, random() % 200);
    }
    cloud.add({NAN, 0, 0});
    expect_reference(cloud, {0.05});
    expect_reference(cloud, {0.7, 3});
    expect_reference(cloud, {1000});
  }
}

TEST_P(VoxelGridTest, TheExtentIsNoLimit) {
  EXPECT_EQ(run(cloud_of({{0, 0, 0}, {0.001, 0, 0}, {50, 50, 50}}), {VoxelGrid{0.03}}).cloud.size(),
            2);
  std::mt19937 random(2);
  for (const Layout& layout : {Layout::xyz(), float64_layout()}) {
    HostCloud cloud = cloud_of(clumpy_points(random, 5000), layout);
    expect_reference(cloud, {0.001});
    for (const Vec3d stray :
         {Vec3d{1e30, -1e30, 1e30}, {-1e30, 1e30, -1e30}, {2e30, -1e30, 1e30}}) {
      cloud.add(stray);
      expect_reference(cloud, {0.2});
    }
  }
}

TEST_P(VoxelGridTest, CellsOfACloudWithAnOriginAreAnchoredAtTheUsersZero) {
  std::mt19937 random(3);
  HostCloud cloud = cloud_of(clumpy_points(random, 3000));
  cloud.origin = {494000.13, 4877000.71, 100.4};
  expect_reference(cloud, {0.5});
}

TEST_P(VoxelGridTest, KeepsUtmCoordinatesExact) {
  SKIP_WITHOUT_DATA();
  const HostCloud cloud = sample_cloud("formats/double_xyz_utm.pcd");
  expect_reference(cloud_of(cloud.positions(), float64_layout()), {40});
}

TEST_P(VoxelGridTest, ColourIsAveragedByChannel) {
  using enum ScalarType;
  HostCloud cloud{Layout(
      {{"x", kFloat32, 0}, {"y", kFloat32, 4}, {"z", kFloat32, 8}, {"rgb", kUint32, 12}}, 16)};
  cloud.set(cloud.add({0.1, 0, 0}), "rgb", 0x00ff0010);
  cloud.set(cloud.add({0.2, 0, 0}), "rgb", 0x0000ff20);
  EXPECT_EQ(run(cloud, {VoxelGrid{1}}).cloud.get(0, "rgb"), 0x007f7f18);
}

TEST_P(VoxelGridTest, IdentifiersAreNotAveragedEvenAsFloats) {
  const auto of_one_cell = [&](const char* name) {
    HostCloud cloud{Layout::xyz().with({name}, ScalarType::kFloat32)};
    cloud.set(cloud.add({0.1, 0, 0}), name, 2);
    cloud.set(cloud.add({0.2, 0, 0}), name, 6);
    return run(cloud, {VoxelGrid{1}}).cloud.get(0, name);
  };
  for (const char* name : {"RING", "scalar_Classification", "point_source_id", "PointSourceId",
                           "Return Number", "NumberOfReturns", "user_data", "semantic_label"}) {
    EXPECT_EQ(of_one_cell(name), 2) << name;
  }
  for (const char* name : {"bearing", "GEOID", "scalar_Intensity", "gps_time"}) {
    EXPECT_EQ(of_one_cell(name), 4) << name;
  }
}

TEST_P(VoxelGridTest, HandlesCloudsWithNothingToKeep) {
  EXPECT_EQ(run({}, {VoxelGrid{1}}).cloud.size(), 0);
  EXPECT_EQ(run(cloud_of({{1, 1, 1}}), {PassThrough{"x", 2}, VoxelGrid{1}}).cloud.size(), 0);
  const FilterResult holes = run(cloud_of({{NAN, 1, 1}, {1, NAN, 1}}), {VoxelGrid{1}});
  EXPECT_EQ(holes.cloud.size(), 0);
  EXPECT_EQ(holes.reports[0].non_finite, 2);
}

TEST_P(VoxelGridTest, RefusesALeafThatIsNotPositive) {
  for (const double leaf : {0.0, -1.0, double{NAN}, double{INFINITY}}) {
    EXPECT_REFUSED(run(cloud_of({{1, 1, 1}}), {VoxelGrid{leaf}}), "steps[0]: leaf is");
  }
}

}  // namespace
}  // namespace pointserve::gpu
