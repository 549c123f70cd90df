#include <future>

#include "client/lib/resident_cloud.hpp"
#include "common/local_socket.hpp"
#include "pointserve/v1/local.pb.h"
#include "tests/support/server_fixture.hpp"
#include "tests/support/server_links.hpp"

namespace pointserve::test {
namespace {

using namespace std::chrono_literals;
using client::Code;

template <class T>
bool is_ready(const std::future<T>& future) {
  return future.wait_for(0s) == std::future_status::ready;
}

v1::Frame short_frame() {
  return frame_of({street_scan()}, {pass_through("a", "x", 0)});
}

bool is_short_frames_answer(const v1::FrameResult& result) {
  return points_of(result) == points_from(street_scan(), "x", 0);
}

wire::Rope local_request(const v1::Frame& frame) {
  v1::LocalRequest request;
  *request.mutable_frame() = frame;
  return wire::encode(request);
}

class Overload : public ServerTest {
 protected:
  // Whether `scenario` succeeds from start to end while a long frame of low priority holds a lane.
  // How long is long enough depends on the machine, so ever longer frames are tried.
  bool while_a_lane_is_held(const std::function<bool()>& scenario) {
    const std::vector scans{street_scan(kUsualScan, 0.5), street_scan(kUsualScan)};
    v1::Operation slow = registration("a", "b");
    slow.mutable_registration()->set_leaf(0);
    for (const int operations : {1, 4, 16, 64, 64, 64}) {
      v1::Frame frame = frame_of(scans, std::vector(operations, slow));
      frame.set_priority(v1::PRIORITY_LOW);
      long_frame_ = std::async(std::launch::async, [&] { client::check(connect().run(frame)); });
      const bool succeeded = until([&] { return status().busy_lanes() == 1; }) && scenario() &&
                             status().busy_lanes() > 0 && !is_ready(long_frame_);
      long_frame_.get();
      if (!eventually([&] { return holds_nothing(); })) return false;
      if (succeeded) return true;
    }
    return false;
  }

  // Whether the condition comes true before the long frame ends.
  bool until(const std::function<bool()>& condition) {
    return eventually([&] { return is_ready(long_frame_) || condition(); }) &&
           !is_ready(long_frame_);
  }

  bool until_queued(std::uint32_t requests) {
    return until([&] { return status().queued_requests() == requests; });
  }

  void expect_recovery() {
    EXPECT_TRUE(eventually([&] { return holds_nothing(); })) << status().DebugString();
    EXPECT_TRUE(is_short_frames_answer(connect().run(short_frame())));
  }

 private:
  std::future<void> long_frame_;
};
POINTSERVE_ON_EACH_DEVICE(Overload);

// The error of a request, or none.
std::optional<client::Error> error_of(const std::function<void()>& request) {
  try {
    request();
    return {};
  } catch (const client::Error& error) {
    return error;
  }
}

bool is_refusal(const std::optional<client::Error>& error, std::string_view flag) {
  return error && error->code() == Code::kResourceExhausted &&
         std::string_view(error->what()).find(flag) != std::string_view::npos;
}

TEST_P(Overload, AFullQueueRefusesAtOnceAndThoseInItAreServed) {
  start({"--lanes", "1", "--queue-requests", "2", "--queue-memory", "7000000"});
  const v1::Frame frame = short_frame();
  v1::Frame large = frame_of(std::vector(3, street_scan(kUsualScan)), {chain("a")});
  std::vector<std::future<v1::FrameResult>> queued;

  EXPECT_TRUE(while_a_lane_is_held([&] {
    if (!is_refusal(error_of([&] { connect().run(large); }), "--queue-memory")) return false;
    for (int i = 0; i < 2; ++i) {
      queued.push_back(std::async(std::launch::async, [&] { return connect().run(frame); }));
    }
    return until_queued(2) &&
           is_refusal(error_of([&] { connect().run(frame); }), "--queue-requests");
  }));
  for (auto& result : queued) EXPECT_TRUE(is_short_frames_answer(result.get()));
}

TEST_P(Overload, AFloodGetsRightAnswersOrRefusalsAndMemoryStaysFlat) {
  start({"--lanes", "1", "--queue-requests", "2"});
  const v1::Frame frame = frame_of({street_scan(kSmallScan, 0.3), street_scan()},
                                   std::vector(4, registration("a", "b")));
  const std::string alone = answer_of(connect().run(frame));
  const auto allocations = status().device_allocations();

  std::atomic<int> refused = 0;
  std::atomic<int> served = 0;
  std::vector<std::jthread> clients(9);
  for (std::size_t i = 0; std::jthread & client : clients) {
    client = std::jthread([&, link = kLinks[i++ % 3]](const std::stop_token& stop) {
      for (Links links(connect(), 1 << 20); !stop.stop_requested();
           std::this_thread::sleep_for(1ms)) {
        const auto error =
            error_of([&] { EXPECT_TRUE(answer_of(links.run(link, frame)) == alone); });
        EXPECT_TRUE(!error || is_refusal(error, "--queue-requests")) << error->what();
        ++(error ? refused : served);
      }
    });
  }
  EXPECT_TRUE(eventually([&] {
    EXPECT_LE(status().queued_requests(), 2);
    return refused > 300 && served > 10;
  }));
  clients.clear();

  EXPECT_EQ(status().device_allocations(), allocations);
  expect_recovery();
}

TEST_P(Overload, ShortFramesPassALongOneAndLowPriorityLeavesThemALane) {
  start({"--lanes", "2"});
  v1::Frame patient = short_frame();
  patient.set_priority(v1::PRIORITY_LOW);
  std::future<v1::FrameResult> waiting;
  EXPECT_TRUE(while_a_lane_is_held([&] {
    waiting = std::async(std::launch::async, [&] { return connect().run(patient); });
    return until_queued(1) && is_short_frames_answer(connect().run(short_frame())) &&
           until_queued(1);
  }));
  EXPECT_TRUE(is_short_frames_answer(waiting.get()));
}

TEST_P(Overload, AQueuedRequestLeavesWhenItsClientTimesOutCancelsOrDies) {
  start({"--lanes", "1"});
  const v1::Frame frame = short_frame();
  const auto ignore = [](const v1::StreamResponse&) {};
  const std::map<std::string, std::function<bool()>> departures{
      {"a deadline",
       [&] {
         auto call = std::async(std::launch::async, error_of,
                                [&] { connect().with_timeout(50ms).run(frame); });
         const bool queued = until_queued(1);
         const auto error = call.get();
         return queued && error && error->code() == Code::kDeadlineExceeded;
       }},
      {"a stream that closes",
       [&] {
         client::Stream stream(connect(), ignore);
         stream.send(frame);
         return until_queued(1);
       }},
      {"a connection that breaks",
       [&] {
         std::future<std::optional<client::Error>> call;
         const Relay link(server().address());
         call = std::async(std::launch::async, error_of,
                           [&, address = link.address()] { client::Client(address).run(frame); });
         return until_queued(1);
       }},
      {"a local socket that closes", [&] {
         auto socket = wire::LocalSocket::connect(status().local_socket());
         socket.send(local_request(frame));
         return until_queued(1);
       }}};

  for (const auto& departure : departures) {
    EXPECT_TRUE(while_a_lane_is_held([&] { return departure.second() && until_queued(0); }))
        << departure.first;
  }
  expect_recovery();
}

TEST_P(Overload, TheServerSkipsQueuedFramesThatAreSupersededOrTooOld) {
  start({"--lanes", "1"});
  const auto first_is_skipped = [&](const client::StreamOptions& options, v1::SkipReason reason) {
    std::atomic<bool> skipped = false;
    client::Stream stream(
        connect(),
        [&](const v1::StreamResponse& reply) {
          if (reply.sequence() == 0) skipped = reply.skipped() == reason;
        },
        options);
    stream.send(short_frame());
    if (!until_queued(1)) return false;
    if (options.newest_only) stream.send(short_frame());
    return until([&] { return skipped.load(); });
  };
  EXPECT_TRUE(while_a_lane_is_held(
      [&] { return first_is_skipped({.newest_only = true}, v1::SKIP_REASON_SUPERSEDED); }));
  EXPECT_TRUE(while_a_lane_is_held(
      [&] { return first_is_skipped({.max_age = 50ms}, v1::SKIP_REASON_TOO_OLD); }));
}

TEST_P(Overload, AClientThatDiesWhileItsFrameRunsLeavesNothingBehind) {
  start({"--lanes", "1"});
  v1::Frame frame = frame_of({street_scan(kUsualScan, 0.3), street_scan(kUsualScan)},
                             {registration("a", "b"), pass_through("a", "x", -1000)});
  frame.mutable_inputs(0)->set_keep(true);

  // The reply is too large for the socket, so the handle never reaches this client.
  std::optional socket = wire::LocalSocket::connect(status().local_socket());
  socket->send(local_request(frame));
  ASSERT_TRUE(eventually([&] { return !status().clients().empty(); }));
  socket.reset();
  expect_recovery();
}

TEST_P(Overload, AClientThatStallsOrDiesPartWayHoldsUpNoOther) {
  start({"--lanes", "1"});
  const v1::Frame frame = frame_of({street_scan(kUsualScan)}, {pass_through("a", "x", -1000)});
  for (const auto direction : {Relay::kToServer, Relay::kToClient}) {
    std::future<std::optional<client::Error>> call;
    {
      Relay link(server().address());
      link.hold(direction, 100'000);
      call = std::async(std::launch::async, error_of,
                        [&, address = link.address()] { client::Client(address).run(frame); });
      ASSERT_TRUE(eventually([&] { return link.holding(direction); }));
      EXPECT_TRUE(is_short_frames_answer(connect().run(short_frame())));
    }
    EXPECT_EQ(call.get().value().code(), Code::kUnavailable);
    expect_recovery();
  }
}

TEST_P(Overload, AClientThatStopsReadingIsHeldBackAndHoldsUpNoOther) {
  constexpr int kFrames = 100;
  start_with_metrics({"--lanes", "1", "--stream-window", "2"});
  const auto computed = [&] {
    return metrics().sum("pointserve_stage_seconds_count", {R"(stage="compute")"});
  };
  {
    // Small requests with large replies.
    const auto scan = client::ResidentCloud::upload(connect(), street_scan(kUsualScan));
    const v1::Frame frame = frame_of({scan.cloud()}, {pass_through("a", "x", -1000)});
    Relay link(server().address());
    link.hold(Relay::kToClient, 10'000);
    client::Stream stream(client::Client(link.address()), [](const auto&) {}, {.window = kFrames});
    auto socket = wire::LocalSocket::connect(status().local_socket());
    for (int i = 0; i < kFrames; ++i) {
      stream.send(frame);
      socket.send(local_request(frame));
    }
    ASSERT_TRUE(eventually([&] { return link.holding(Relay::kToClient); }));

    for (int i = 0; i < kFrames; ++i)
      ASSERT_TRUE(is_short_frames_answer(connect().run(short_frame())));
    EXPECT_LT(computed(), kFrames + 20);
  }
  expect_recovery();
}

}  // namespace
}  // namespace pointserve::test
