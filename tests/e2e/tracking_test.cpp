// Trackers, maps and depth images, through the real server.

#include <filesystem>

#include "client/lib/scoped_tracker.hpp"
#include "client/lib/stream.hpp"
#include "common/io/cloud.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/file.hpp"
#include "tests/support/server_fixture.hpp"

namespace pointserve::test {
namespace {

using client::Code;

constexpr std::uint32_t kRays = 16'000;
constexpr double kStep = 0.3;

class TrackingTest : public ServerTest {
 protected:
  void write_map(const std::string& name, double origin_x = 0) const {
    v1::PointCloud map = street_scan(kUsualScan);
    map.mutable_origin()->set_x(origin_x);
    io::write_cloud(maps_.path() / (name + ".pcd"), map);
  }

  TemporaryFolder maps_;
};
POINTSERVE_ON_EACH_DEVICE(TrackingTest);

v1::Tracker tracker_of(const std::string& name, std::uint64_t epoch) {
  v1::Tracker tracker;
  tracker.set_name(name);
  tracker.set_epoch(epoch);
  return tracker;
}

// The first has `start`. The simulator's sensor stands still during each scan.
v1::OdometryRequest scan_request(const v1::Tracker& tracker, int index) {
  v1::OdometryRequest request;
  *request.mutable_tracker() = tracker;
  *request.mutable_cloud()->mutable_cloud() = street_scan(kRays, kStep * index);
  if (index == 0) request.mutable_start()->set_no_deskew(true);
  return request;
}

v1::Frame frame_with(const v1::OdometryRequest& request) {
  v1::Frame frame;
  *frame.add_operations()->mutable_odometry() = request;
  return frame;
}

v1::Pose shift_along_x(double x) {
  v1::Pose pose;
  for (int i = 0; i < 16; ++i) pose.add_matrix(i == 3 ? x : i % 5 == 0 ? 1 : 0);
  return pose;
}

// A wall 2 m ahead, with a hole in the first pixel.
v1::PointCloud depth_image() {
  v1::PointCloud image;
  image.set_width(64);
  image.set_height(48);
  std::vector<float> depths(size_t{64} * 48, 2);
  depths[0] = 0;
  image.mutable_buffer()->set_data(depths.data(), depths.size() * sizeof(float));
  v1::DepthCamera& camera = *image.mutable_depth();
  camera.set_type(v1::SCALAR_TYPE_FLOAT32);
  camera.set_fx(50);
  camera.set_fy(50);
  return image;
}

TEST_P(TrackingTest, ATrackerOutlivesItsConnections) {
  start();
  const v1::Tracker tracker = tracker_of("lidar", 7);
  EXPECT_EQ(connect().odometry(scan_request(tracker, 0)).state(), v1::TRACKING_STATE_STARTED);
  for (int i = 1; i < 4; ++i) {
    const v1::TrackingResponse response = connect().odometry(scan_request(tracker, i));
    EXPECT_EQ(response.state(), v1::TRACKING_STATE_TRACKING);
    EXPECT_EQ(response.frame(), i);
    EXPECT_NEAR(response.t_world_sensor().matrix(3), kStep * i, 0.03);
  }
  EXPECT_EQ(status().trackers(), 1);
  connect().release_tracker(tracker);
  EXPECT_EQ(status().trackers(), 0);
  EXPECT_TRUE(holds_nothing());
}

TEST_P(TrackingTest, NoPoseComesInANewFrameOfReferenceUnawares) {
  start();
  const v1::Tracker mine = tracker_of("lidar", 1);
  const auto next_frame = [&] { connect().odometry(scan_request(mine, 1)); };
  EXPECT_THAT(next_frame, FailsWith(Code::kNotFound, "set start"));

  connect().odometry(scan_request(mine, 0));
  v1::OdometryRequest reset = scan_request(tracker_of("lidar", 2), 0);
  *reset.mutable_start()->mutable_guess() = shift_along_x(50);
  EXPECT_EQ(connect().odometry(reset).t_world_sensor().matrix(3), 50);
  EXPECT_THAT(next_frame, FailsWith(Code::kFailedPrecondition, "another epoch"));

  connect().odometry(scan_request(mine, 0));
  start();
  EXPECT_THAT(next_frame, FailsWith(Code::kNotFound, "before a restart"));
}

TEST_P(TrackingTest, AStreamsFramesReachTheirTrackerInOrder) {
  constexpr int kFrames = 10;
  start();
  const client::Client client = connect();
  const client::ScopedTracker tracker(client);
  std::vector<v1::Frame> frames(kFrames);
  for (int i = 0; i < kFrames; ++i) frames[i] = frame_with(scan_request(tracker.id(), i));

  std::vector<v1::TrackingResponse> responses;
  client::Stream stream(client,
                        [&](const v1::StreamResponse& reply) {
                          responses.push_back(reply.result().results(0).odometry());
                        },
                        {.window = 8});
  for (const v1::Frame& frame : frames) stream.send(frame);
  stream.flush();
  ASSERT_EQ(responses.size(), kFrames);
  for (int i = 0; i < kFrames; ++i) {
    ASSERT_EQ(responses[i].frame(), i);
    EXPECT_NEAR(responses[i].t_world_sensor().matrix(3), kStep * i, 0.05);
  }
}

TEST_P(TrackingTest, LaterOperationsReadTheDeskewedScan) {
  start();
  v1::OdometryRequest request = scan_request(tracker_of("lidar", 1), 0);
  request.mutable_start()->set_no_deskew(false);
  *request.mutable_prior() = shift_along_x(1);
  request.mutable_deskewed()->set_mode(v1::DELIVERY_MODE_INLINE);
  v1::Frame frame = frame_with(request);
  frame.mutable_operations(0)->set_name("deskewed");
  *frame.add_operations() = pass_through("deskewed", "x", 5);

  const v1::FrameResult result = connect().run(frame);
  client::check(result);
  const v1::PointCloud& deskewed = result.results(0).odometry().deskewed();
  EXPECT_NEAR(io::CloudView(deskewed).position(0)[0],
              io::CloudView(request.cloud().cloud()).position(0)[0] - 1, 1e-3);
  EXPECT_EQ(points_of(result, 1), points_from(deskewed, "x", 5));
}

TEST_P(TrackingTest, AClientsQuotaBoundsItsTrackersAndIdleOnesEnd) {
  start({"--client-resident-clouds", "2"});
  const client::Client greedy = connect();
  for (const char* name : {"a", "b"}) greedy.odometry(scan_request(tracker_of(name, 1), 0));
  EXPECT_THAT([&] { greedy.odometry(scan_request(tracker_of("c", 1), 0)); },
              FailsWith(Code::kResourceExhausted, "--client-resident-clouds"));
  EXPECT_TRUE(connect().odometry(scan_request(tracker_of("c", 1), 0)).mapped());
  EXPECT_TRUE(greedy.odometry(scan_request(tracker_of("a", 1), 1)).mapped());

  start({"--resident-timeout", "0.05"});
  connect().odometry(scan_request(tracker_of("a", 1), 0));
  EXPECT_TRUE(eventually([&] { return status().trackers() == 0 && holds_nothing(); }));
}

TEST_P(TrackingTest, RefusesBadTrackers) {
  start();
  const client::Client client = connect();
  EXPECT_THAT([&] { client.odometry(scan_request(tracker_of("", 1), 0)); },
              FailsWith(Code::kInvalidArgument, "tracker.name"));
  EXPECT_THAT([&] { client.odometry(scan_request(tracker_of("a", 0), 0)); },
              FailsWith(Code::kInvalidArgument, "tracker.epoch"));

  v1::Frame twice = frame_with(scan_request(tracker_of("a", 1), 0));
  *twice.add_operations() = twice.operations(0);
  const v1::FrameResult result = client.run(twice);
  EXPECT_EQ(result.results(0).outcome().code(), 0);
  EXPECT_THAT(result.results(1).outcome().message(), testing::HasSubstr("twice"));

  v1::TrackRequest track;
  *track.mutable_tracker() = tracker_of("a", 1);
  *track.mutable_depth()->mutable_cloud() = street_scan();
  EXPECT_THAT([&] { client.track(track); }, FailsWith(Code::kInvalidArgument, "depth image"));
  *track.mutable_depth()->mutable_cloud() = depth_image();
  EXPECT_THAT([&] { client.track(track); }, FailsWith(Code::kFailedPrecondition, "another name"));
}

TEST_P(TrackingTest, ADepthImageGoesWhereverACloudDoes) {
  start();
  const v1::FrameResult result =
      connect().run(frame_of({depth_image()}, {pass_through("a", "z", 1), registration("a", "a")}));
  client::check(result);
  EXPECT_EQ(io::point_count(result.results(0).filter().cloud()), 64 * 48 - 1);
  EXPECT_EQ(result.results(1).registration().unconstrained_size(), 3);
  EXPECT_GT(result.results(1).registration().source_points(), 2500) << "projective by default";
}

TEST_P(TrackingTest, ADepthTrackerKeepsItsStartsTolerance) {
  start();
  v1::TrackRequest request;
  *request.mutable_tracker() = tracker_of("camera", 1);
  *request.mutable_depth()->mutable_cloud() = depth_image();
  request.mutable_start()->set_tolerance(0);
  connect().track(request);
  request.clear_start();
  EXPECT_EQ(connect().track(request).registration().iterations(), 19);
}

TEST_P(TrackingTest, LocalisesInAMapThatSurvivesARestart) {
  constexpr double kEast = 494000;
  write_map("depot", kEast);
  std::filesystem::rename(maps_.path() / "depot.pcd", maps_.path() / "depot.PCD");
  for (int run = 0; run < 2; ++run) {
    start({"--maps", maps_.path(), "--resident-timeout", "0.01"});
    ASSERT_EQ(status().maps_size(), 1);
    v1::RegisterRequest request;
    *request.mutable_source()->mutable_cloud() = street_scan(kRays, 0.5);
    request.set_map("depot");
    request.set_method(run == 0 ? v1::REGISTRATION_METHOD_GICP : v1::REGISTRATION_METHOD_NDT);
    *request.mutable_guess() = shift_along_x(kEast);
    request.mutable_aligned()->set_mode(v1::DELIVERY_MODE_INLINE);
    const v1::RegisterResponse response = connect().register_(request);
    EXPECT_TRUE(response.accepted());
    EXPECT_NEAR(response.t_target_source().matrix(3), kEast + 0.5, 0.02);
    EXPECT_NEAR(io::CloudView(response.aligned()).position(0)[0],
                io::CloudView(request.source().cloud()).position(0)[0] + kEast + 0.5, 0.02);
  }
}

TEST_P(TrackingTest, MapsLoadAndUnloadWhileTheServerRuns) {
  start({"--maps", maps_.path()});
  const client::Client client = connect();
  EXPECT_THAT([&] { client.load_map("../depot"); }, FailsWith(Code::kNotFound, "has none"));
  write_map("depot");
  EXPECT_GT(client.load_map("depot").points(), 10'000);

  io::write_file(maps_.path() / "depot.pcd", "not a cloud");
  EXPECT_THAT([&] { client.load_map("depot"); }, FailsWith(Code::kInvalidArgument, "map 'depot'"));
  v1::OdometryRequest first = scan_request(tracker_of("lidar", 1), 0);
  first.mutable_start()->set_map("depot");
  EXPECT_EQ(client.odometry(first).state(), v1::TRACKING_STATE_TRACKING) << "the old one serves";

  client.unload_map("depot");
  EXPECT_EQ(status().maps_size(), 0);
  EXPECT_NEAR(client.odometry(scan_request(first.tracker(), 1)).t_world_sensor().matrix(3), kStep,
              0.02);
  EXPECT_THAT([&] { client.odometry(first); }, FailsWith(Code::kNotFound, "no map 'depot'"));
}

}  // namespace
}  // namespace pointserve::test
