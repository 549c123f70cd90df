#include <fstream>

#include "tests/e2e/cli_fixture.hpp"
#include "tests/support/data.hpp"

namespace pointserve::test {
namespace {

using KittiPose = std::array<double, 12>;

std::vector<KittiPose> read_poses(const std::string& file) {
  std::ifstream in(file);
  std::vector<KittiPose> poses;
  for (KittiPose pose; in >> pose[0]; poses.push_back(pose)) {
    for (size_t i = 1; i < pose.size(); ++i) in >> pose[i];
  }
  return poses;
}

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class CliTracking : public CliOnDevice {
 protected:
  Arguments drive() const {
    const int count = run_json({"simulate", "--drive", "2", "--beams", "32", "--columns", "400",
                                "-o", folder_ / "drive"})["scans"];
    Arguments scans(count);
    for (int i = 0; i < count; ++i)
      scans[i] = folder_ / ("drive/" + std::to_string(1000000 + i).substr(1) + ".pcd");
    return scans;
  }

  std::string poses_ = folder_ / "poses.txt";
};
INSTANTIATE_TEST_SUITE_P(, CliTracking, testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param; });

TEST_P(CliTracking, OdometryWritesPosesAndAMapToLocaliseIn) {
  const Arguments scans = drive();
  const std::vector<KittiPose> truth = read_poses(folder_ / "drive/poses.txt");
  const auto expect_truth = [&] {
    const std::vector<KittiPose> found = read_poses(poses_);
    ASSERT_EQ(found.size(), scans.size());
    EXPECT_THAT(found.back(), testing::Pointwise(testing::DoubleNear(0.06), truth.back()));
  };
  std::filesystem::create_directory(folder_ / "maps");
  const auto report =
      call(Arguments{"odometry", "-o", poses_, "--save-map", folder_ / "maps/street.pcd"} + scans);
  EXPECT_EQ(report["frames"], scans.size());
  EXPECT_TRUE(report["failed"].empty());
  expect_truth();
  EXPECT_EQ(call({"status"})["trackers"], 0);

  const Arguments local{"--local", "--device", GetParam(), "--maps", folder_ / "maps"};
  EXPECT_EQ(run_json(local + Arguments{"map", "list"})["maps"][0]["name"], "street");
  EXPECT_TRUE(run_json(local + Arguments{"register", scans[1], "--map", "street"})["accepted"]);
  EXPECT_TRUE(
      run_json(local + Arguments{"odometry", "-o", poses_, "--map", "street"} + scans)["failed"]
          .empty());
  expect_truth();
}

TEST_P(CliTracking, OdometryNamesAFrameThatFailsAndAFileThatIsMissing) {
  const std::string street = simulate("street.pcd");
  const std::string room = simulate("room.pcd", {"--scene", "room"});
  const auto report = call({"odometry", street, room, street, "-o", poses_});
  ASSERT_EQ(report["failed"].size(), 1);
  EXPECT_EQ(report["failed"][0]["file"], room);

  const std::string unwritten = folder_ / "unwritten.txt";
  expect_failure(run_cli(served({"odometry", street, "absent.pcd", "-o", unwritten})),
                 "absent.pcd");
  EXPECT_FALSE(std::filesystem::exists(unwritten));
}

TEST_P(CliTracking, BenchTimesOdometryFrameByFrame) {
  const Arguments scans = drive();
  for (const char* transport : {"unary", "stream", "shm"}) {
    const auto report = call({"bench", "--requests", "8", "--clients", "2", "--transport",
                              transport, "odometry", scans[0], scans[1], scans[2]});
    EXPECT_EQ(report["errors"], 0) << transport;
    EXPECT_GT(report["timing"]["server_ms"]["p50"], 0) << transport;
  }
}

TEST_P(CliTracking, TracksAndRegistersDepthImages) {
  SKIP_WITHOUT_DATA();
  const std::string first = data_path("depth/7scenes/frame-000150.depth.png");
  const std::string last = data_path("depth/7scenes/frame-000154.depth.png");
  const Arguments camera{"--intrinsics", "585,585,320,240"};
  EXPECT_TRUE(call(Arguments{"track", first, last, "-o", poses_} + camera)["failed"].empty());
  const auto pair = call(Arguments{"register", last, first} + camera);
  EXPECT_TRUE(pair["accepted"]);
  EXPECT_NEAR(read_poses(poses_).at(1)[1], pair["T_target_source"][0][1], 1e-9);

  EXPECT_EQ(call(camera +
                 Arguments{"filter", first, "-o", out_, "pass-through", "--field", "z"})["points"],
            270326);
  expect_failure(run_cli(served({"track", first, "-o", poses_})), "--intrinsics");
}

}  // namespace
}  // namespace pointserve::test
