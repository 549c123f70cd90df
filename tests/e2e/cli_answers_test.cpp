#include <cmath>
#include <numbers>

#include "client/sim/lidar.hpp"
#include "common/io/cloud.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/file.hpp"
#include "common/io/matrix.hpp"
#include "common/io/npy.hpp"
#include "common/io/scalar.hpp"
#include "tests/e2e/cli_fixture.hpp"
#include "tests/support/data.hpp"

namespace pointserve::test {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::StartsWith;

constexpr double kDegree = std::numbers::pi / 180;

void expect_pose(const json& reply, const v1::Pose& expected, double metres, double degrees) {
  double shift = 0;
  double turn = 0;
  for (int i = 0; i < 12; ++i) {
    const double error =
        reply.at("T_target_source")[i / 4][i % 4].get<double>() - expected.matrix(i);
    (i % 4 == 3 ? shift : turn) += error * error;
  }
  EXPECT_LE(std::sqrt(shift), metres);
  EXPECT_LE(std::sqrt(turn / 2), degrees * kDegree);  // a small turn's matrix holds it twice
  EXPECT_EQ(reply.at("accepted"), true) << reply;
}

std::vector<float> read_floats(const std::string& path) {
  const std::string bytes = io::read_npy(path).buffer().data();
  std::vector<float> values(bytes.size() / sizeof(float));
  for (size_t i = 0; i < values.size(); ++i) values[i] = io::load<float>(&bytes[i * sizeof(float)]);
  return values;
}

TEST_P(CliOnDevice, FiltersGivePclsCounts) {
  SKIP_WITHOUT_DATA();
  const std::string scan = data_path("scans/cupcl_sample.pcd");
  const json slice = call(
      {"filter", scan, "-o", out_, "pass-through", "--field", "x", "--min", "-0.5", "--max=0.5"});
  EXPECT_EQ(slice.at("points"), 5110);
  EXPECT_EQ(slice.at("steps").at(0).at("points_in"), 119978);
  for (const auto& [leaf, points] : {std::pair{"1", 3440}, {"0.2", 28975}, {"0.1", 57892}}) {
    EXPECT_EQ(call({"filter", scan, "-o", out_, "voxel-grid", "--leaf", leaf}).at("points"),
              points);
    EXPECT_EQ(run_json({"info", out_}).at("finite"), points);
  }
}

TEST_P(CliOnDevice, AChainKeepsEveryByteOfThePointsThatPass) {
  const std::string scan = simulate("scan.pcd");
  const json reply = call({"filter", scan, "-o", out_, "pass-through", "--field", "z", "--min",
                           "-1.5", "pass-through", "--field", "ring", "--max", "19", "--invert"});

  const v1::PointCloud cloud = io::read_cloud(scan);
  const io::CloudView view(cloud);
  std::string expected;
  for (size_t i = 0; i < view.size(); ++i) {
    if (view.position(i)[2] >= -1.5 && view.value(i, io::find_field(cloud, "ring")) > 19) {
      expected.append(view.point(i), cloud.point_step());
    }
  }
  ASSERT_FALSE(expected.empty());
  EXPECT_TRUE(io::read_cloud(out_).buffer().data() == expected);
  EXPECT_EQ(reply.at("steps").size(), 2);
  EXPECT_THAT(reply.at("device").get<std::string>(), StartsWith(GetParam()));
  const json& timing = reply.at("timing");
  for (const char* clock : {"compute_ms", "server_ms"}) {
    EXPECT_GT(timing.at(clock), 0) << clock;
    EXPECT_LT(timing.at(clock), timing.at("round_trip_ms")) << clock;
  }
}

TEST_P(CliOnDevice, UtmCoordinatesSurviveAFilter) {
  SKIP_WITHOUT_DATA();
  call(
      {"filter", data_path("formats/double_xyz_utm.pcd"), "-o", out_, "voxel-grid", "--leaf=0.01"});
  const json info = run_json({"info", out_});
  EXPECT_EQ(info.at("points"), 1065);
  EXPECT_NEAR(info.at("min").at(0).get<double>(), 493994.87, 1e-3);
  EXPECT_NEAR(info.at("max").at(1).get<double>(), 4878817.02, 1e-3);
}

TEST_P(CliOnDevice, GicpReachesTheReferencePoses) {
  SKIP_WITHOUT_DATA();
  const auto pair = [](const std::string& name) { return data_path("pairs/" + name).string(); };
  expect_pose(call({"register", pair("small_gicp/source.ply"), pair("small_gicp/target.ply")}),
              io::read_matrix(pair("small_gicp/T_target_source.txt")), 0.03, 0.45);
  expect_pose(call({"register", pair("room/room_scan2.pcd"), pair("room/room_scan1.pcd"), "--guess",
                    pair("room/T_scan1_scan2_initial_guess.txt")}),
              io::read_matrix(pair("room/T_scan1_scan2_estimate.txt")), 0.03, 0.4);
  expect_pose(call({"register", data_path("scans/kitti_00_000001.bin"),
                    data_path("scans/kitti_00_000000.bin"), "--method", "gicp", "--leaf", "0.25"}),
              io::read_matrix(pair("kitti_00/T_000000_000001_estimate.txt")), 0.02, 0.15);
}

TEST_P(CliOnDevice, RegisterFindsASimulatedMotionAndMovesTheSource) {
  const std::string source = simulate("a.pcd", {"--position=0.6,-0.1,1.73", "--yaw=2", "--seed=1"});
  const json reply = call({"register", source, simulate("b.pcd"), "-o", out_});
  expect_pose(reply, sim::relative_pose({}, {.x = 0.6, .y = -0.1, .yaw = 2 * kDegree}), 0.02, 0.15);

  const v1::PointCloud before = io::read_cloud(source);
  const v1::PointCloud after = io::read_cloud(out_);
  ASSERT_EQ(after.width(), before.width());
  const auto [x, y, z] = io::CloudView(before).position(0);
  const std::vector<double> row = reply.at("T_target_source").at(0);
  EXPECT_NEAR(io::CloudView(after).position(0)[0], row[0] * x + row[1] * y + row[2] * z + row[3],
              1e-4);
}

TEST_P(CliOnDevice, SecondHasSpconvsSitesAndLivelyFeatures) {
  SKIP_WITHOUT_DATA();
  const json reply =
      call({"infer", "second", data_path("scans/kitti_00_000000.bin"), "-o", folder_ / "tensors"});
  std::vector<int> sites;
  for (const json& layer : reply.at("layers")) sites.push_back(layer.at("sites"));
  EXPECT_THAT(sites, ElementsAre(41969, 41969, 47077, 47077, 47077, 23500, 23500, 23500, 8934, 8934,
                                 8934, 6735));
  EXPECT_THAT(io::read_npy(folder_ / "tensors/out.coords.npy").shape(), ElementsAre(6735, 4));

  const std::vector<float> features = read_floats(folder_ / "tensors/out.features.npy");
  ASSERT_EQ(features.size(), 6735 * 128);
  double squares = 0;
  for (const float value : features) squares += value * value;
  EXPECT_THAT(std::sqrt(squares / features.size()),
              ::testing::AllOf(::testing::Gt(0.1), ::testing::Lt(10)));
}

TEST_P(CliOnDevice, InferTakesVoxelsFromNumpyFiles) {
  const auto write = [&]<typename T>(const char* name, v1::ScalarType type, std::array<T, 4> row) {
    v1::Tensor tensor;
    tensor.set_type(type);
    tensor.add_shape(1);
    tensor.add_shape(4);
    tensor.mutable_buffer()->set_data(row.data(), sizeof(row));
    io::write_file(folder_ / name, io::serialize_npy(tensor));
    return folder_ / name;
  };
  const json reply =
      call({"infer", "second", "-o", folder_ / "tensors", "--coords",
            write("c.npy", v1::SCALAR_TYPE_INT64, std::array<int64_t, 4>{0, 0, 80, 160}),
            "--features", write("f.npy", v1::SCALAR_TYPE_FLOAT64, std::array{1.0, 2.0, 3.0, 4.0})});
  // A site at a multiple of 8 feeds one site of each level.
  EXPECT_EQ(reply.at("outputs"), json::parse(R"([{"name": "out", "sites": 1, "channels": 128}])"));
  const std::string coords = io::read_npy(folder_ / "tensors/out.coords.npy").buffer().data();
  ASSERT_EQ(coords.size(), 16);
  EXPECT_THAT((io::load<std::array<int32_t, 4>>(coords.data())), ElementsAre(0, 0, 10, 20));
}

TEST_P(CliOnDevice, StepsBeforeInferEqualFilterThenInfer) {
  const std::string scan = simulate("scan.pcd");
  call({"filter", scan, "-o", out_, "pass-through", "--field", "z", "--min", "-1"});
  call({"infer", "second", out_, "-o", folder_ / "apart"});
  call({"infer", "second", scan, "-o", folder_ / "fused", "pass-through", "--field", "z", "--min",
        "-1"});
  const std::vector<float> fused = read_floats(folder_ / "fused/out.features.npy");
  EXPECT_FALSE(fused.empty());
  EXPECT_TRUE(fused == read_floats(folder_ / "apart/out.features.npy"));
}

TEST_P(CliOnDevice, AnEmptyCloudIsValidEverywhere) {
  const std::string empty = folder_ / "empty.bin";
  io::write_file(empty, "");
  EXPECT_EQ(call({"filter", empty, "-o", out_, "voxel-grid", "--leaf", "1"}).at("points"), 0);
  EXPECT_EQ(run_json({"info", out_}).at("min"), nullptr);

  const json reply = call({"register", empty, simulate("scan.pcd")});
  EXPECT_EQ(reply.at("converged"), false);
  EXPECT_EQ(reply.at("stop_reason"), "empty_cloud");

  EXPECT_EQ(call({"infer", "second", empty, "-o", folder_ / "tensors"}).at("voxels"), 0);
  EXPECT_THAT(io::read_npy(folder_ / "tensors/out.features.npy").shape(), ElementsAre(0, 128));
}

}  // namespace
}  // namespace pointserve::test
