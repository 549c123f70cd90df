#include <fcntl.h>

#include <sstream>

#include "client/lib/slow_requests.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/file.hpp"
#include "tests/e2e/cli_fixture.hpp"
#include "tests/support/server_fixture.hpp"
#include "tests/support/server_links.hpp"

namespace pointserve::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

// Throws unless every line is JSON.
std::vector<json> json_lines(const std::string& log) {
  std::vector<json> lines;
  std::istringstream text(log);
  for (std::string line; std::getline(text, line);) lines.push_back(json::parse(line));
  return lines;
}

class Observing : public ServerTest {
 protected:
  void start_with_config(const std::string& text) {
    io::write_file(folder_ / "server.toml", text);
    start({"--config", folder_ / "server.toml"});
  }

  v1::SlowRequest slow_request(const v1::FrameResult& result) const {
    const v1::ListSlowRequestsResponse slow = client::slow_requests(connect(), 50);
    for (const v1::SlowRequest& request : slow.requests()) {
      if (request.request_id() == result.execution().request_id()) return request;
    }
    throw std::runtime_error("it is not among the slow requests: " + slow.DebugString());
  }

  Scratch folder_;
};
POINTSERVE_ON_EACH_DEVICE(Observing);

TEST_P(Observing, AFailureIsLoggedUnderItsRequestIdAndTheClientsTextStaysText) {
  start({"--log-format", "json"});
  const v1::FrameResult result =
      connect().run(frame_of({street_scan()}, {pass_through("a", "{}\"\n%v", 0)}));
  const json line = json_lines(server().log()).back();
  EXPECT_EQ(line["level"], "warning");
  EXPECT_EQ(line["request_id"], result.execution().request_id());
  EXPECT_EQ(line["code"], "InvalidArgument");
  EXPECT_THAT(line["error"].get<std::string>(), HasSubstr(R"({}"\x0a%v)"));
}

TEST_P(Observing, TheLibrariesLinesAndAFailedStartAreJsonToo) {
  start();
  const FileDescriptor log(::creat((folder_ / "log").c_str(), 0600));
  const client::ChildProcess second(
      client::sibling_program("pointserve-server"),
      {"--log-format", "json", "--device", GetParam(), "--listen", server().address()}, 1,
      log.get());
  EXPECT_EQ(second.wait(), EXIT_FAILURE);
  const std::vector<json> lines = json_lines(io::read_file(folder_ / "log"));
  EXPECT_TRUE(std::ranges::any_of(lines, [](const json& line) { return line.contains("source"); }));
  EXPECT_EQ(lines.back()["level"], "error");
}

TEST_P(Observing, EveryFrameOnEveryLinkHasItsOwnIdAndAtDebugItsOwnLine) {
  start({"--log-level", "debug"});
  Links links(connect());
  std::uint64_t last = 0;
  for (const Link link : kLinks) {
    const auto id =
        links.run(link, frame_of({street_scan()}, {chain("a")})).execution().request_id();
    EXPECT_GT(id, std::exchange(last, id));
    EXPECT_THAT(server().log(), HasSubstr("answered request_id=" + std::to_string(id) + " "));
  }
}

TEST_P(Observing, AFrameThatQueuedNamesTheOneThatHeldItsLane) {
  start({"--lanes", "1"});
  // On one stream the second frame is admitted after the first, which is far the longer.
  std::vector<v1::FrameResult> results;
  client::Stream stream(connect(), [&](const auto& reply) { results.push_back(reply.result()); });
  stream.send(frame_of({street_scan(kUsualScan, 0.5), street_scan(kUsualScan)},
                       std::vector(16, registration("a", "b"))));
  stream.send(frame_of({street_scan()}, {chain("a")}));
  stream.flush();

  const v1::SlowRequest late = slow_request(results.at(1));
  EXPECT_EQ(late.operation(), "filter");
  EXPECT_EQ(late.input_bytes(), street_scan().buffer().data().size());
  EXPECT_EQ(late.timing().queue_ms(), results[1].execution().timing().queue_ms());
  EXPECT_GE(late.total_ms(), late.timing().server_ms());
  if (late.beside().empty()) GTEST_SKIP() << "skipped: the first frame was over too soon";
  EXPECT_EQ(late.beside(0).request_id(), results[0].execution().request_id());
  EXPECT_EQ(late.beside(0).operation(), "registration");
  EXPECT_LE(late.beside(0).overlap_ms(), late.total_ms());
}

TEST_P(Observing, AFrameThatOutgrewItsLaneSaysSo) {
  start({"--lane-memory", "4MiB"});
  const auto borrows = [&](std::uint32_t rays) {
    return slow_request(connect().run(frame_of({street_scan(rays)}, {chain("a")}))).used_reserve();
  };
  EXPECT_FALSE(borrows(kSmallScan));
  EXPECT_TRUE(borrows(4 * kUsualScan));
}

TEST_P(CliOnDevice, SlowFindsARequestByItsId) {
  const json filtered = call({"filter", simulate("scan.pcd"), "-o", out_, "range", "--max", "9"});
  EXPECT_EQ(call({"slow"})["requests"].at(0)["request_id"], filtered["request_id"]);
  EXPECT_THAT(run_cli(served({"slow"})).output,
              HasSubstr("Request " + filtered["request_id"].dump() + " took"));
}

TEST_P(Observing, TheFirstRequestOfAUsualOrAConfiguredFrameFindsAllReady) {
  const v1::PointCloud scan = street_scan(10'000);
  io::write_cloud(folder_ / "lidar.pcd", scan);
  write_test_model(folder_ / "models");
  start_with_config(R"(
      models = "models"
      lanes = 2

      [[warm]]
      sample = "lidar.pcd"
      filter.steps = [{ range = { max = 50 } }, { normals = { neighbors = 10 } }]

      [[warm]]
      sample = "lidar.pcd"
      points = [100, 10000]
      operations = [
        { name = "near", filter.steps = [{ range = { max = 5 } }] },
        { infer = { model = "second", cloud = "near" } },
      ])");
  const auto allocations = status().device_allocations();

  v1::Operation near;
  near.set_name("near");
  near.mutable_filter()->add_inputs()->mutable_cloud()->set_name("a");
  near.mutable_filter()->add_steps()->mutable_range()->set_max(20);
  v1::Operation normals = near;
  normals.mutable_filter()->add_steps()->mutable_normals()->set_neighbors(10);
  normals.mutable_filter()->mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
  for (const v1::Frame& frame :
       {frame_of({street_scan(kUsualScan)}, {chain("a")}), frame_of({scan}, {normals}),
        frame_of({scan}, {near, inference("near")})}) {
    const v1::FrameResult result = connect().run(frame);
    client::check(result);
    EXPECT_EQ(slow_request(result).graph_misses(), 0)
        << "frame " << result.execution().request_id();
  }
  EXPECT_EQ(status().device_allocations(), allocations);

  const v1::FrameResult cold = connect().run(frame_of({scan}, {normals, chain("a")}));
  EXPECT_EQ(slow_request(cold).graph_misses(), GetParam() == std::string_view("cuda") ? 1 : 0);
}

TEST_P(Observing, AFrameToWarmThatFailsStopsTheStartAndGivesItsLine) {
  for (const auto& [table, cause] :
       {std::pair{"filter.steps = [{ voxel-grid = { leaf = 0 } }]", "leaf"},
        {"filter.inputs = [{ cloud = 'gone.pcd' }]", "gone.pcd"},
        {"infer.model = 'absent'", "absent"}}) {
    const std::string text = std::string("lanes = 1\n[[warm]]\n") + table;
    EXPECT_THAT([&] { start_with_config(text); },
                testing::ThrowsMessage<client::Error>(
                    AllOf(HasSubstr("server.toml:2: "), HasSubstr(cause))));
  }
}

TEST_P(Observing, TheMetricsHaveTheProcesssMemoryAndStart) {
  const std::time_t before = std::time(nullptr);
  start_with_metrics();
  EXPECT_GT(metrics().sum("process_resident_memory_bytes"), 1 << 20);
  EXPECT_THAT(metrics().sum("process_start_time_seconds"),
              AllOf(testing::Ge(before), testing::Le(std::time(nullptr) + 1)));
}

}  // namespace
}  // namespace pointserve::test
