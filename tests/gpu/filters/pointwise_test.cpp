#include <algorithm>
#include <numeric>

#include "gpu/filters/point_steps.hpp"
#include "tests/gpu/engine_test.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

using testing::ElementsAre;

ON_EVERY_EXECUTOR(PassThroughTest);

TEST_P(PassThroughTest, GivesPclsAnswer) {
  SKIP_WITHOUT_DATA();
  EXPECT_EQ(run(sample_cloud("scans/cupcl_sample.pcd"), {PassThrough{"x", -0.5, 0.5}}).cloud.size(),
            5110);
}

TEST_P(PassThroughTest, BoundsAreInclusiveAndInvertedStrict) {
  const HostCloud cloud = cloud_of({{0, 0, 0}, {0.1, 0, 0}, {0.2, 0, 0}, {0.3, 0, 0}, {0.4, 0, 0}});
  EXPECT_EQ(run(cloud, {PassThrough{"x", 0.1, 0.3}}).cloud.bytes, cloud.subset({1, 2, 3}).bytes);
  EXPECT_EQ(run(cloud, {PassThrough{"x", 0.1, 0.3, true}}).cloud.bytes, cloud.subset({0, 4}).bytes);
}

TEST_P(PassThroughTest, TheFirstStepDropsAndCountsNonFinitePoints) {
  const HostCloud cloud =
      cloud_of({{1, 1, 1}, {NAN, 1, 1}, {1, INFINITY, 1}, {1, 1, 9}, {9, 1, 1}});
  const FilterResult result = run(cloud, {PassThrough{"z", 0, 2}, PassThrough{"x", 0, 2}});
  EXPECT_THAT(result.cloud.positions(), ElementsAre(Vec3d{1, 1, 1}));
  const auto counts = [&](int step) {
    const StepReport& report = result.reports.at(step);
    return std::vector{report.points_in, report.points_out, report.non_finite};
  };
  EXPECT_THAT(counts(0), ElementsAre(5, 2, 2));
  EXPECT_THAT(counts(1), ElementsAre(2, 1, 0));
}

TEST_P(PassThroughTest, BoundsAreInTheUsersCoordinates) {
  HostCloud shifted{.origin = {5e5, 0, 0}};
  HostCloud wide{float64_layout()};
  for (HostCloud* cloud : {&shifted, &wide}) {
    for (const double x : {500000.001, 500000.003, 500000.005}) cloud->add({x, 0, 0});
    EXPECT_EQ(run(*cloud, {PassThrough{"x", 500000.002, 500000.004}}).cloud.bytes,
              cloud->subset({1}).bytes);
  }
}

TEST_P(PassThroughTest, RandomChainsKeepWholeRowsInOrder) {
  std::mt19937 random(1);
  for (const size_t size : {0, 1, 33, 513, 4097, 150000}) {
    HostCloud cloud{driver_layouts()[random() % 4]};
    for (const Vec3d& point : clumpy_points(random, size)) {
      cloud.set(cloud.add(point), "intensity", static_cast<double>(random() % 40) - 20);
    }
    std::vector<Step> steps;
    std::vector<uint32_t> kept(size);
    std::iota(kept.begin(), kept.end(), 0);
    std::vector<size_t> sizes;
    for (int i = 0; i < 9; ++i) {
      const PassThrough step{std::array{"x", "y", "z", "intensity"}[random() % 4], -1.0 - i,
                             2.0 * i, i % 4 == 0};
      steps.emplace_back(step);
      std::erase_if(kept, [&](uint32_t point) {
        const double value = cloud.get(point, step.field);
        return step.invert == (value >= step.min && value <= step.max);
      });
      sizes.push_back(kept.size());
    }
    const FilterResult result = run(cloud, steps);
    EXPECT_TRUE(result.cloud.bytes == cloud.subset(kept).bytes) << size << " points";
    for (size_t i = 0; i < steps.size(); ++i) EXPECT_EQ(result.reports[i].points_out, sizes[i]);
  }
}

// Quarter turns and whole metres are exact, so every byte of the answer is known.
TEST_P(PassThroughTest, AMoveChangesNoOtherByteWhereverTheAxesLie) {
  const auto with_axes = [](uint32_t x, uint32_t y, uint32_t z, uint32_t stride) {
    constexpr ScalarType kType = ScalarType::kFloat32;
    return Layout({{"x", kType, x}, {"y", kType, y}, {"z", kType, z}}, stride);
  };
  const Transform turn{{{{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}, {10, 20, 30}}};
  std::mt19937 random(2);
  for (const Layout& layout :
       {Layout::xyz(), with_axes(0, 4, 8, 13), with_axes(3, 7, 11, 15), with_axes(0, 4, 8, 22),
        with_axes(37, 41, 45, 49), with_axes(8, 4, 0, 16), float64_layout()}) {
    for (const uint32_t size : {1, 4, 5, 256, 257, 9001}) {
      HostCloud cloud{layout, std::vector<std::byte>(size_t{size} * layout.stride())};
      std::ranges::generate(cloud.bytes, [&] { return static_cast<std::byte>(random()); });
      HostCloud moved = cloud;
      std::vector<uint32_t> finite;
      for (uint32_t i = 0; i < size; ++i) {
        const Vec3d at{1.0 * i, 2.0 * (random() % 99), i == 300 ? NAN : -1.0};
        const Vec3d to{10 - at.y, 20 + at.x, 30 + at.z};
        for (uint32_t axis = 0; axis < 3; ++axis) {
          cloud.set(i, layout.axis(axis).name, at[axis]);
          moved.set(i, layout.axis(axis).name, to[axis]);
        }
        if (i != 300) finite.push_back(i);
      }
      EXPECT_TRUE(run(cloud, {turn}).cloud.bytes == moved.subset(finite).bytes)
          << size << " rows of " << layout.stride() << " bytes";
    }
  }
}

TEST_P(PassThroughTest, BoxesAndRangesAreInclusiveToo) {
  const HostCloud cloud = cloud_of({{0.1, 0, 0}, {0, 0.3, 0}, {3, 4, 0}, {3, 4, 0.1}});
  EXPECT_EQ(run(cloud, {Range{0.3, 5}}).cloud.bytes, cloud.subset({1, 2}).bytes);
  EXPECT_EQ(run(cloud, {Range{0.3, 5, true}}).cloud.bytes, cloud.subset({0, 3}).bytes);
  EXPECT_EQ(run(cloud, {CropBox{{0.1, 0, 0}, {3, 4, 0}}}).cloud.bytes, cloud.subset({0, 2}).bytes);
  EXPECT_EQ(run(cloud, {CropBox{{0.1, 0, 0}, {3, 4, 0}, true}}).cloud.bytes,
            cloud.subset({1, 3}).bytes);
}

TEST_P(PassThroughTest, RefusesBadParameters) {
  const HostCloud cloud = cloud_of({{1, 2, 3}});
  EXPECT_REFUSED(run(cloud, {PassThrough{"w"}}), "no field 'w'; its fields are: x, y, z");
  EXPECT_REFUSED(run(cloud, {PassThrough{"x"}, PassThrough{"x", 2, 1}}), "steps[1]: min 2");
  EXPECT_REFUSED(run(cloud, {PassThrough{"x", NAN}}), "min nan");
}

}  // namespace
}  // namespace pointserve::gpu
