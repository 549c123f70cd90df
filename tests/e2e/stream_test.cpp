#include "client/lib/stream.hpp"

#include <sys/wait.h>

#include <csignal>

#include "client/lib/pack_fields.hpp"
#include "tests/support/server_fixture.hpp"

namespace pointserve::test {
namespace {

using namespace std::chrono_literals;
using client::Code;
using testing::ElementsAre;

using Streams = ServerTest;
POINTSERVE_ON_EACH_DEVICE(Streams);

// A stream that keeps its replies, and expects them in order.
class Sensor {
 public:
  explicit Sensor(const client::Client& client, const client::StreamOptions& options = {})
      : stream_(
            std::in_place, client,
            [this](v1::StreamResponse reply) {
              EXPECT_EQ(reply.sequence(), replies_.size());
              replies_.push_back(std::move(reply));
            },
            options) {}

  client::Stream* operator->() { return &*stream_; }
  void close() { stream_.reset(); }

  const std::vector<v1::StreamResponse>& replies() {
    if (stream_) stream_->flush();
    return replies_;
  }

  std::vector<std::string> outcomes() {
    std::vector<std::string> names;
    for (const v1::StreamResponse& reply : replies()) {
      names.emplace_back(reply.has_skipped() ? v1::SkipReason_Name(reply.skipped())
                                             : name_of(static_cast<Code>(reply.error().code())));
    }
    return names;
  }

 private:
  std::vector<v1::StreamResponse> replies_;
  std::optional<client::Stream> stream_;
};

v1::Frame small_frame() {
  return frame_of({street_scan()}, {chain("a")});
}

// Sends one frame to connect, and then one that gets stuck on the link.
void jam(Sensor& sensor, Relay& link) {
  sensor->send(small_frame());
  sensor->flush();
  link.hold(Relay::kToServer, 1000);
  sensor->send(small_frame());
  ASSERT_TRUE(eventually([&] { return link.holding(Relay::kToServer); }));
}

TEST_P(Streams, RepliesKeepTheirOrderWhenShortFramesFollowLongOnes) {
  start();
  const std::array scans{street_scan(kUsualScan), street_scan(), street_scan(100)};
  Sensor sensor(connect(), {.window = 8});
  for (int i = 0; i < 30; ++i) sensor->send(frame_of({scans[i % 3]}, {pass_through("a", "x", i)}));

  ASSERT_EQ(sensor.replies().size(), 30);
  for (int i = 0; i < 30; ++i) {
    EXPECT_TRUE(points_of(sensor.replies()[i].result()) == points_from(scans[i % 3], "x", i)) << i;
  }
}

TEST_P(Streams, ABadFrameGetsItsOwnErrorAndTheStreamGoesOn) {
  start({"--max-operations", "2"});
  v1::Frame wrong_size = small_frame();
  wrong_size.mutable_inputs(0)->mutable_cloud()->set_width(1);

  Sensor sensor(connect());
  sensor->send(wrong_size);
  sensor->send(small_frame());
  sensor->send(frame_of({street_scan()}, std::vector(3, chain("a"))));
  sensor->send(small_frame());
  EXPECT_THAT(sensor.outcomes(), ElementsAre("INVALID_ARGUMENT", "OK", "RESOURCE_EXHAUSTED", "OK"));
}

TEST_P(Streams, NewestOnlySkipsWholeFramesBeforeTheyReachAJammedLink) {
  start();
  Relay link(server().address());
  Sensor sensor(client::Client(link.address()), {.window = 1, .newest_only = true});
  jam(sensor, link);
  for (int i = 0; i < 3; ++i) sensor->send(small_frame());
  link.resume(Relay::kToServer);

  EXPECT_THAT(sensor.outcomes(),
              ElementsAre("OK", "OK", "SKIP_REASON_SUPERSEDED", "SKIP_REASON_SUPERSEDED", "OK"));
  EXPECT_EQ(link.carried(Relay::kToServer) / small_frame().ByteSizeLong(), 3);
}

TEST_P(Streams, AFrameThatAgesBehindAJammedLinkIsNeverSent) {
  constexpr auto kMaxAge = 1s;
  start();
  Relay link(server().address());
  Sensor sensor(client::Client(link.address()), {.window = 1, .max_age = kMaxAge});
  jam(sensor, link);
  sensor->send(small_frame());
  std::this_thread::sleep_for(kMaxAge);
  link.resume(Relay::kToServer);

  EXPECT_EQ(sensor.outcomes().at(2), "SKIP_REASON_TOO_OLD");
  EXPECT_EQ(link.carried(Relay::kToServer) / small_frame().ByteSizeLong(), 2);
}

TEST_P(Streams, OnASlowLinkASensorIsNeverHeldUpAndItsLastFrameArrives) {
  start();
  Relay link(server().address(), /*bytes_per_second=*/10e6);
  Sensor sensor(client::Client(link.address()), {.newest_only = true});
  v1::Frame frame = frame_of({street_scan(kUsualScan)}, {chain("a")});
  v1::Buffer& buffer = *frame.mutable_inputs(0)->mutable_cloud()->mutable_buffer();
  const wire::Rope points(buffer.data());
  buffer.set_attachment(0);
  for (int i = 0; i < 100; ++i) {
    sensor->send(frame, {points});
    std::this_thread::sleep_for(2ms);
  }

  const std::vector<std::string> outcomes = sensor.outcomes();
  ASSERT_EQ(outcomes.size(), 100);
  EXPECT_THAT(outcomes, testing::Each(testing::AnyOf("OK", "SKIP_REASON_SUPERSEDED")));
  EXPECT_EQ(outcomes.back(), "OK");
  EXPECT_LT(link.carried(Relay::kToServer), 100 * points.size());
}

TEST_P(Streams, PackedFramesTakeLessOfTheLinkAndGiveTheSamePoints) {
  start();
  Relay link(server().address(), /*bytes_per_second=*/50e6);
  Sensor sensor{client::Client(link.address())};
  const v1::PointCloud scan = street_scan(kUsualScan);
  v1::Frame frame = frame_of({scan}, {pass_through("a", "ring", 60)});
  client::Attachments attachments;
  client::pack_fields(*frame.mutable_inputs(0)->mutable_cloud(), attachments, {"ring"});
  sensor->send(frame, attachments);

  // The scan has x, y and z in the first 12 bytes of 22, and the ring at 16.
  const std::string whole = points_from(scan, "ring", 60);
  std::string expected;
  for (std::size_t i = 0; i < whole.size(); i += 22) {
    expected += whole.substr(i, 12) + whole.substr(i + 16, 2);
  }
  EXPECT_TRUE(points_of(sensor.replies().at(0).result()) == expected);
  EXPECT_EQ(link.carried(Relay::kToServer) / scan.width(), 14);
}

TEST_P(Streams, AfterARestartTheFrameInFlightHasFailedAndLaterOnesAreServed) {
  start();
  Sensor sensor(connect());
  sensor->send(small_frame());
  sensor->flush();

  server().process().signal(SIGSTOP);
  siginfo_t stopped{};
  ASSERT_EQ(::waitid(P_PID, server().process().pid(), &stopped, WSTOPPED), 0);
  sensor->send(small_frame());
  crash();
  sensor->flush();
  sensor->send(small_frame());
  start();

  EXPECT_THAT(sensor.outcomes(), ElementsAre("OK", "UNAVAILABLE", "OK"));
  EXPECT_EQ(sensor.replies()[2].result().execution().instance_id(), status().instance_id());
  EXPECT_NE(sensor.replies()[0].result().execution().instance_id(), status().instance_id());
}

TEST_P(Streams, AFrameWithNoReplyTimesOut) {
  start();
  Relay link(server().address());
  link.hold(Relay::kToServer, 1000);
  Sensor sensor(client::Client(link.address()).with_timeout(200ms));
  sensor->send(small_frame());
  EXPECT_THAT(sensor.outcomes(), ElementsAre("DEADLINE_EXCEEDED"));
}

TEST_P(Streams, ClosingReportsEveryUnansweredFrame) {
  start();
  Relay link(server().address());
  Sensor sensor(client::Client(link.address()), {.window = 1});
  jam(sensor, link);
  sensor->send(small_frame());
  sensor.close();
  EXPECT_THAT(sensor.outcomes(), ElementsAre("OK", "CANCELLED", "CANCELLED"));
}

}  // namespace
}  // namespace pointserve::test
