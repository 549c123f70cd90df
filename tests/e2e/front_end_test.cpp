// The filter steps, merging and search, through the real command line and server.

#include <fstream>

#include "client/lib/resident_cloud.hpp"
#include "common/io/cloud.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/file.hpp"
#include "common/io/npy.hpp"
#include "tests/e2e/cli_fixture.hpp"
#include "tests/support/data.hpp"

namespace pointserve::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;

// An ascii PCD of float32 fields.
std::string write_pcd(const std::string& path, const std::string& fields,
                      const std::vector<std::string>& rows) {
  std::string sizes;
  std::string types;
  for (auto i = std::ranges::count(fields, ' '); i >= 0; --i) sizes += " 4", types += " F";
  std::ofstream file(path);
  file << "FIELDS " << fields << "\nSIZE" << sizes << "\nTYPE" << types << "\nWIDTH " << rows.size()
       << "\nHEIGHT 1\nPOINTS " << rows.size() << "\nDATA ascii\n";
  for (const std::string& row : rows) file << row << '\n';
  return path;
}

std::string write_shift(const std::string& path, int x) {
  io::write_file(path, "1 0 0 " + std::to_string(x) + "\n0 1 0 0\n0 0 1 0\n0 0 0 1\n");
  return path;
}

std::vector<double> column(const std::string& path, const std::string& field) {
  const v1::PointCloud cloud = io::read_cloud(path);
  const io::CloudView view(cloud);
  std::vector<double> values(view.size());
  for (size_t i = 0; i < view.size(); ++i) values[i] = view.value(i, io::find_field(cloud, field));
  return values;
}

TEST_P(CliOnDevice, OutliersAndClustersGivePclsCounts) {
  SKIP_WITHOUT_DATA();
  const auto filter = [&](const Arguments& steps) {
    Arguments arguments{"filter", data_path("scans/cupcl_sample.pcd"), "-o", out_};
    arguments.insert(arguments.end(), steps.begin(), steps.end());
    return call(arguments);
  };
  EXPECT_EQ(filter({"statistical-outliers", "--neighbors", "20", "--stddev", "1"}).at("points"),
            114246);
  EXPECT_EQ(filter({"radius-outliers", "--radius", "0.5", "--min-neighbors", "5"}).at("points"),
            117622);
  const json clusters = filter({"pass-through", "--field", "z", "--min=-1.4", "clusters",
                                "--tolerance", "0.5", "--min-size", "10"})
                            .at("steps")
                            .at(1)
                            .at("clusters");
  EXPECT_EQ(clusters.at("count"), 93);
  EXPECT_EQ(clusters.at("clusters").at(0).at("size"), 20958);
  EXPECT_EQ(std::ranges::count(column(out_, "label"), 0), 20958);
}

TEST_P(CliOnDevice, FindsTheSimulatorsGroundAndItsNormals) {
  const json reply = call({"filter", simulate("scan.pcd"), "-o", out_, "range", "--max", "12",
                           "crop-box", "--min=-50,-2,-5", "--max", "50,2,5", "plane", "--threshold",
                           "0.05", "normals", "--neighbors", "60"});
  const json plane = reply.at("steps").at(2).at("plane");
  EXPECT_NEAR(plane.at("coefficients").at(2).get<double>(), 1, 1e-4);
  EXPECT_NEAR(plane.at("coefficients").at(3).get<double>(), 1.73, 5e-3);
  EXPECT_EQ(plane.at("inliers"), reply.at("points"));
  EXPECT_THAT(column(out_, "normal_z"), testing::Each(testing::Gt(0.9)));
}

TEST_P(CliOnDevice, MergesSensorsAndReturnsOnlyWhatIsAskedFor) {
  const std::string left =
      write_pcd(folder_ / "left.pcd", "x y z intensity", {"0 0 0 1", "1 1 1 2", "90 1 1 3"});
  const std::string right = write_pcd(folder_ / "right.pcd", "z y x", {"7 6 5"});
  const std::string indices = folder_ / "indices.npy";
  const json reply =
      call({"filter", left, right, "--pose", write_shift(folder_ / "a.txt", 10), "--pose",
            write_shift(folder_ / "b.txt", 20), "--fields", "x,y,z,sensor_id", "--indices", indices,
            "-o", out_, "pass-through", "--field", "x", "--max", "50"});
  EXPECT_EQ(reply.at("inputs").at(0).at("no_returns"), 1);
  EXPECT_THAT(column(out_, "x"), ElementsAre(11, 25));
  EXPECT_THAT(column(out_, "sensor_id"), ElementsAre(0, 1));
  EXPECT_EQ(io::read_cloud(out_).fields_size(), 4);
  EXPECT_EQ(io::read_npy(indices).buffer().data(), std::string("\1\0\0\0\3\0\0\0", 8));
  expect_failure(run_cli(served({"filter", left, right, "--pose", folder_ / "a.txt", "-o", out_})),
                 "one for each");
}

TEST_P(CliOnDevice, DeskewsByADeclaredTimeAndThenTransforms) {
  const std::string scan =
      write_pcd(folder_ / "scan.pcd", "x y z ms", {"9 0 0 0", "9 1 0 50", "9 2 0 100"});
  const std::string motion = write_shift(folder_ / "motion.txt", 2);
  expect_failure(run_cli(served({"filter", scan, "-o", out_, "deskew", "--motion", motion})),
                 "declare");
  call({"filter", scan, "-o", out_, "--time-field", "ms", "--time-unit", "milliseconds",
        "--time-base", "stamp", "deskew", "--motion", motion, "transform", "--matrix",
        write_shift(folder_ / "shift.txt", 100)});
  EXPECT_THAT(column(out_, "x"), ElementsAre(107, 108, 109));
}

TEST_P(CliOnDevice, SearchWritesEachQuerysNeighbours) {
  const std::string cloud =
      write_pcd(folder_ / "cloud.pcd", "x y z", {"nan 0 0", "3 4 0", "0 0 1", "0 0 -1"});
  const std::string queries = write_pcd(folder_ / "queries.pcd", "x y z", {"0 0 0", "3 4 12"});
  const std::string csv = folder_ / "pairs.csv";
  call({"search", cloud, queries, "--neighbors", "1", "-o", csv});
  EXPECT_EQ(io::read_file(csv), "query,index,distance\n0,2,1\n1,1,12\n");
  EXPECT_EQ(call({"search", cloud, queries, "--radius", "5", "-o", csv}).at("pairs"), 3);
  EXPECT_EQ(io::read_file(csv), "query,index,distance\n0,2,1\n0,3,1\n0,1,5\n");
  expect_failure(run_cli(served({"search", cloud, queries, "-o", csv})), "--radius NUMBER or both");
}

TEST_P(CliOnDevice, AResidentCloudKeepsItsTreeAndItsAnswers) {
  const client::Client client(server_->address());
  const v1::PointCloud scan = io::read_cloud(simulate("scan.pcd"));
  v1::SearchRequest request;
  *request.mutable_cloud()->mutable_cloud() = *request.mutable_queries()->mutable_cloud() = scan;
  request.set_neighbors(3);
  const std::string expected = client.search(request).indices().buffer().data();
  ASSERT_EQ(expected.size(), 3 * sizeof(uint32_t) * io::point_count(scan));

  const auto resident = client::ResidentCloud::upload(client, scan);
  const uint64_t bare = client.status().clients(0).resident_bytes();
  *request.mutable_cloud()->mutable_cloud() = resident.cloud();
  for (int i = 0; i < 2; ++i)
    EXPECT_TRUE(client.search(request).indices().buffer().data() == expected);
  EXPECT_GT(client.status().clients(0).resident_bytes(), bare);
}

TEST_P(CliOnDevice, DeskewingRestampsTheReply) {
  v1::FilterRequest request;
  v1::FilterInput& input = *request.add_inputs();
  v1::PointCloud& cloud = *input.mutable_cloud()->mutable_cloud();
  cloud = io::read_cloud(write_pcd(folder_ / "scan.pcd", "x y z time", {"9 0 0 0", "9 0 0 0.5"}));
  cloud.mutable_stamp()->set_seconds(100);
  for (v1::Deskew& deskew = *input.add_steps()->mutable_deskew(); deskew.poses_size() < 2;) {
    const double x = 4 * deskew.poses_size();
    v1::StampedPose& pose = *deskew.add_poses();
    pose.mutable_stamp()->set_seconds(99 + deskew.poses_size());
    for (const double value : std::vector<double>{1, 0, 0, x, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1})
      pose.mutable_pose()->add_matrix(value);
  }
  const v1::FilterResponse response = client::Client(server_->address()).filter(request);
  EXPECT_EQ(response.inputs(0).steps(0).step(), "deskew");
  EXPECT_EQ(response.cloud().stamp().seconds(), 100);
  EXPECT_EQ(response.cloud().stamp().nanos(), 500'000'000);
  EXPECT_EQ(response.cloud().time().offset(), -0.5);
  EXPECT_EQ(io::CloudView(response.cloud()).position(0)[0], 7);

  cloud = response.cloud();
  EXPECT_THAT([&] { client::Client(server_->address()).filter(request); },
              ::testing::ThrowsMessage<client::Error>(::testing::HasSubstr("deskewed already")));
}

}  // namespace
}  // namespace pointserve::test
