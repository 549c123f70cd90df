#include <numbers>

#include "common/io/npy.hpp"
#include "gpu/filters/point_steps.hpp"
#include "gpu/sparse/calibration.hpp"
#include "tests/gpu/sparse/fixture.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

using namespace networks;
using testing::ElementsAre;

class SparseInput : public SparseTest {
 protected:
  // Returns its voxels as they are.
  static NetworkSpec voxels_only(std::optional<Index3> grid, const Voxelization& voxelization) {
    Builder net(grid, voxelization.features.size());
    net.add(ElementwiseSpec{});
    NetworkSpec spec = net.finish();
    spec.voxelization = voxelization;
    return spec;
  }
};
INSTANTIATE_ON_EVERY_EXECUTOR(SparseInput);

TEST_P(SparseInput, SecondKittiHasSpconvsSites) {
  SKIP_WITHOUT_DATA();
  const InferenceReport report =
      infer(second_kitti(), sample_cloud("scans/kitti_00_000000.bin")).report;
  EXPECT_EQ(report.voxels, 41969);
  EXPECT_THAT(report.sites, ElementsAre(41969, 41969, 47077, 47077, 47077, 23500, 23500, 23500,
                                        8934, 8934, 8934, 6735));
}

TEST_P(SparseInput, NuscenesVoxelsHaveSpconvsSites) {
  SKIP_WITHOUT_DATA();
  const NetworkSpec spec =
      chain(Index3{1440, 1440, 41}, 1, {{kDown, 1}, {kDown, 1}, {kDownUnpaddedZ, 1}, {kOut, 1}});
  const auto sites_of = [&](const char* file) {
    const std::string coords = io::read_npy(test::data_path(file)).buffer().data();
    SiteRows rows{std::vector<Coordinate>(coords.size() / sizeof(Coordinate))};
    memcpy(rows.coords.data(), coords.data(), coords.size());
    rows.features.resize(rows.coords.size());
    return infer(spec, rows).report.sites;
  };
  EXPECT_THAT(sites_of("voxels/nuscenes_18k.coords.npy"), ElementsAre(27774, 18711, 10476, 8815));
  EXPECT_THAT(sites_of("voxels/nuscenes_80k.coords.npy"), ElementsAre(69276, 29723, 10335, 7658));
}

TEST_P(SparseInput, AWholeNetworkOnAScanMatchesTheReference) {
  const HostCloud scan =
      run(street_scan(), {PassThrough{"x", -1, 7}, PassThrough{"y", 0, 9}}).cloud;
  const NetworkSpec spec = second_kitti();
  const auto expected = reference::run(spec, reference::voxelize(scan, *spec.voxelization));
  ASSERT_GT(expected.sites.back(), 100);
  for (const Precision precision : {Precision::kFp16, Precision::kFp32}) {
    const Answer answer = infer(spec, scan, {precision});
    expect_equal(answer, expected);
    EXPECT_TRUE(std::ranges::is_sorted(answer.outputs[0].coords));
    EXPECT_EQ(answer.report.precision, device().is_cuda() ? precision : Precision::kFp32);
  }
}

TEST_P(SparseInput, ACapKeepsTheFirstVoxelsAndCountsTheRest) {
  const HostCloud scan = street_scan();
  Voxelization voxelization{{-20, -20, -3}, {20, 20, 3}, {0.5, 0.5, 0.5}, 3, {{"z"}, {"ring"}}};
  const size_t all = reference::voxelize(scan, voxelization).size();
  for (const size_t cap : {size_t{1}, all / 2, all, all + 1}) {
    voxelization.max_voxels = cap;
    const NetworkSpec spec = voxels_only({}, voxelization);
    const Answer answer = infer(spec, scan);
    expect_equal(answer, reference::run(spec, reference::voxelize(scan, voxelization)));
    EXPECT_EQ(answer.report.dropped_voxels, all - std::min(cap, all));
  }
}

TEST_P(SparseInput, SweepsAreMovedAndGivenTheirTimeLag) {
  const NetworkSpec spec = voxels_only(
      Index3{8, 8, 8}, {{0, 0, 0}, {8, 8, 8}, {1, 1, 1}, 2, {{"x"}, {"time_lag", 2, true}}});
  const HostCloud newest = cloud_of({{1.5, 1, 1}, {5.25, 0, 0}});
  const HostCloud older =
      cloud_of({{0, 0, 0}, {-0.75, 1, 1}, {-0.25, 1, 1}, {4, 0, 0}, {1, 2, 3}}, float64_layout());
  const SiteRows voxels =
      infer(spec, [&] {
        const Cloud filtered =
            filter(executor(), upload(older), std::vector<Step>{PassThrough{"y", 0, 1}}).cloud;
        return Sweeps{{upload(newest), {}, 0.0},
                      {upload(HostCloud{}), {}, 0.125},
                      {filtered, shift_by({2, 0, 0}), 0.25}};
      }).outputs[0];
  EXPECT_THAT(voxels.coords,
              ElementsAre(Coordinate{0, 0, 0, 5}, Coordinate{0, 0, 0, 6}, Coordinate{0, 1, 1, 1}));
  EXPECT_THAT(voxels.features, ElementsAre(5.25, 0, 6, 0.5, 1.375, 0.25));
  EXPECT_REFUSED(infer(spec, newest), "needs a time lag");
}

TEST_P(SparseInput, ASweepsPoseTurnsItsNormals) {
  const NetworkSpec spec = voxels_only(
      Index3{8, 8, 8}, {{0, 0, 0}, {8, 8, 8}, {1, 1, 1}, 2, {{"nz"}, {"nx", 2}, {"ny"}}});
  const std::vector<float> row{1.5, 1.5, 1.5, 0.5, 0.25, -0.75};
  const Layout layout = Layout::xyz().with({"nx", "ny", "nz"}, ScalarType::kFloat32);
  const Pose quarter_turn{rotation_by({0, 0, std::numbers::pi / 2}), {5, 0, 0}};
  const SiteRows voxels = infer(spec, [&] {
                            const Cloud cloud = upload_cloud(executor(), {layout, 1}, stage(row));
                            return Sweeps{{cloud, {}, 0.0}, {cloud, quarter_turn, 0.0}};
                          }).outputs[0];
  EXPECT_THAT(voxels.coords, ElementsAre(Coordinate{0, 1, 1, 1}, Coordinate{0, 1, 1, 3}));
  EXPECT_THAT(voxels.features, ElementsAre(-0.75, 1, 0.25, -0.75, -0.5, 0.5));
}

TEST_P(SparseInput, SubmanifoldOutputKeepsTheInputsOrder) {
  const NetworkSpec spec = chain(Index3{9, 9, 9}, 3, {{kSubmanifold, 8}});
  const SiteRows rows = shuffled(random_tensor(spec, 200));
  EXPECT_EQ(infer(spec, rows).outputs[0].coords, rows.coords);
}

TEST_P(SparseInput, TheOrderOfRowsChangesNoBit) {
  const NetworkSpec spec = chain(Index3{20, 20, 9}, 3, {{kSubmanifold, 8}, {kDown, 40}});
  const reference::Tensor tensor = random_tensor(spec, 900, 4);
  EXPECT_EQ(infer(spec, shuffled(tensor)).outputs, infer(spec, shuffled(tensor)).outputs);
}

TEST_P(SparseInput, NoVoxelsGiveAnEmptyResult) {
  EXPECT_EQ(infer(voxelnext(), SiteRows{}).outputs[0], SiteRows{});
  const Layout layout = driver_layouts()[0];
  EXPECT_EQ(infer(second_kitti(), HostCloud{layout}).outputs[0], SiteRows{});
  EXPECT_EQ(infer(second_kitti(), cloud_of({{-5, 0, 0}, {NAN, 0, 0}}, layout)).outputs[0],
            SiteRows{});

  const Window even_only{Reach::kStrided, {1, 1, 1}, {2, 2, 2}};
  const NetworkSpec spec =
      chain(Index3{9, 9, 9}, 1, {{even_only, 4}, {kSubmanifold, 4}, {kDown, 4}});
  EXPECT_THAT(infer(spec, SiteRows{{{0, 1, 1, 1}}, {1}}).report.sites, ElementsAre(0, 0, 0));
}

TEST_P(SparseInput, AModelWithoutAGridClipsNothing) {
  const NetworkSpec spec =
      chain({}, 1, {{kDown, 4}, {{Reach::kTransposed, {3, 3, 3}, {2, 2, 2}}, 4}});
  expect_reference(spec,
                   {{{0, -131072, -131072, -131072}, {1}}, {{3, 131071, 131071, 131071}, {2}}});
  EXPECT_REFUSED(infer(spec, SiteRows{{{0, 0, INT32_MAX, 0}}, {1}}), "row 0 of coords is outside");
}

TEST_P(SparseInput, IsolatedVoxelsInAHugeGridAreNeverTruncated) {
  const NetworkSpec spec = chain(Index3{40000, 40000, 400}, 1, {{kDown, 2}, {kDown, 2}});
  SiteRows rows;
  for (int i = 0; i < 40000; ++i) rows.coords.push_back({0, 1 + i % 49 * 8, 39001, 1 + i / 49 * 8});
  rows.features.assign(rows.coords.size(), 1);
  EXPECT_THAT(infer(spec, rows).report.sites, ElementsAre(8 * 40000, 8 * 40000));
  expect_reference(spec, random_tensor(spec, 500, 2));
  EXPECT_LT(last_run_.device_bytes, 32 << 20);
}

TEST_P(SparseInput, CenterPointFits512MibAt160000Voxels) {
  if (!device().is_cuda()) GTEST_SKIP() << "skipped: the figure is for fp16";
  SiteRows rows;
  for (int i = 0; i < 160000; ++i) rows.coords.push_back({0, 8 + i % 2, i / 2 % 400, i / 800});
  rows.features.assign(5 * rows.coords.size(), 1);
  infer(centerpoint(), rows);
  EXPECT_LE(last_run_.device_bytes, 512 << 20);
}

TEST_P(SparseInput, ValuesBeyondFp16AreComputedAgain) {
  NetworkSpec spec = chain(Index3{6, 6, 6}, 4, {{kSubmanifold, 16}, {kSubmanifold, 16}});
  for (float& weight : spec.layers[0].batch_norm->weight) weight *= 1e6F;
  const InferenceReport report = expect_reference(spec, random_tensor(spec, 100)).report;
  EXPECT_EQ(report.precision, Precision::kFp32);
  EXPECT_EQ(report.fp16_overflow, device().is_cuda());
}

TEST_P(SparseInput, NamesTheRowOfABadCoordinate) {
  const NetworkSpec spec = chain(Index3{9, 8, 7}, 1, {{kDown, 4}});
  const auto with_third = [&](Coordinate third) {
    infer(spec, SiteRows{{{0, 1, 2, 3}, {0, 0, 0, 0}, third}, {1, 2, 3}});
  };
  EXPECT_REFUSED(with_third({0, 1, 2, 3}), "row 2 of coords is a duplicate");
  EXPECT_REFUSED(with_third({0, 7, 0, 0}), "row 2 of coords is outside");
  EXPECT_REFUSED(with_third({0, 0, 0, -1}), "row 2 of coords is outside");
  EXPECT_REFUSED(with_third({-1, 0, 0, 0}), "row 2 of coords is outside");
  EXPECT_REFUSED(with_third({INT32_MAX, 0, 0, 0}), "row 2 of coords is outside");
  EXPECT_REFUSED(infer(spec, SiteRows{{{0, 1, 2, 3}}, {1, 2}}), "for one N");
}

TEST_P(SparseInput, RefusesACloudWithoutTheModelsFields) {
  EXPECT_REFUSED(infer(second_kitti(), cloud_of({{1, 1, 0}})), "no field 'intensity'");
}

TEST_P(SparseInput, CalibrationCoversEverySizeAndNeverFalls) {
  for (const std::optional<Index3> grid : {std::optional<Index3>(), {{1, 1, 1}}, {{300, 300, 1}}}) {
    const Network network(device(), chain(grid, 2, {{kDown, 4}}));
    const std::vector<ComputeBound> bounds = calibrate(device(), network, size_t{1} << 30);
    ASSERT_FALSE(bounds.empty());
    EXPECT_EQ(bounds.back().size, 1 << 20);
    EXPECT_GT(bounds.front().network_seconds, 0);
    EXPECT_TRUE(std::ranges::is_sorted(bounds, {}, &ComputeBound::network_seconds));
  }
}

TEST(ComputeBound, IsThatOfTheFirstSizeThatIsLargeEnough) {
  const ComputeBound bounds[] = {{100, 1, 0.25}, {200, 2, 0.5}};
  EXPECT_EQ(bound_seconds(bounds, 100, 0), 1);
  EXPECT_EQ(bound_seconds(bounds, 101, 0), 2);
  EXPECT_EQ(bound_seconds(bounds, 50, 150), 1.5);
  EXPECT_EQ(bound_seconds(bounds, 201, 0), std::nullopt);
}

}  // namespace
}  // namespace pointserve::gpu
