#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <future>

#include "common/wire/byte_buffer.hpp"
#include "tests/support/server_fixture.hpp"
#include "tests/support/server_links.hpp"

namespace pointserve::test {
namespace {

using namespace std::chrono_literals;
using client::Code;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Longer than a test may run, so that a server that waited for it would fail the test.
constexpr const char* kForever = "1000";

// False only for the answer NOT_SERVING.
bool is_healthy(const std::string& address) {
  grpc::GenericStub stub(grpc::CreateChannel(address, grpc::InsecureChannelCredentials()));
  grpc::ClientContext context;
  const grpc::ByteBuffer request = wire::to_byte_buffer(wire::Rope(std::string("\x0a\x00", 2)));
  grpc::ByteBuffer reply;
  const auto ended = std::make_shared<std::promise<grpc::Status>>();
  stub.UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request, &reply,
                 [ended](const grpc::Status& status) { ended->set_value(status); });
  const grpc::Status status = ended->get_future().get();
  if (!status.ok()) throw std::runtime_error("no health check: " + status.error_message());
  return wire::to_rope(reply).to_string() != "\x08\x02";
}

v1::Frame short_frame() {
  return frame_of({street_scan()}, {pass_through("a", "x", 0)});
}

// The code with which a frame fails, if it does. Otherwise its answer must be right.
std::optional<Code> try_short_frame(Links& links, Link link) {
  static const v1::Frame frame = short_frame();
  static const std::string answer = points_from(street_scan(), "x", 0);
  try {
    EXPECT_TRUE(points_of(links.run(link, frame)) == answer);
    return std::nullopt;
  } catch (const client::Error& error) {
    return error.code();
  }
}

// A client on each of those links that sends frames until one fails, which must be as UNAVAILABLE.
// It returns once each has had an answer.
std::vector<std::jthread> load(const std::string& address, const std::vector<Link>& links) {
  std::vector<std::jthread> clients;
  for (const Link link : links) {
    auto own = std::make_unique<Links>(client::Client(address).with_timeout(60s), 1 << 20);
    EXPECT_EQ(try_short_frame(*own, link), std::nullopt);
    clients.emplace_back([link, own = std::move(own)] {
      std::optional<Code> failure;
      while (!failure) failure = try_short_frame(*own, link);
      EXPECT_EQ(failure, Code::kUnavailable) << "link " << static_cast<int>(link);
    });
  }
  return clients;
}

class LifeCycle : public ServerTest {
 protected:
  void terminate() { server().process().signal(SIGTERM); }
  int exit_status() { return server().process().wait(); }

  // Sends a frame whose reply is far larger than the kernel's buffers, and holds that reply up.
  std::future<v1::FrameResult> hold_a_reply(Relay& link) {
    link.hold(Relay::kToClient, 100'000);
    auto reply = std::async(std::launch::async, [address = link.address()] {
      return client::Client(address).run(
          frame_of({street_scan(kUsualScan)}, std::vector(12, pass_through("a", "x", -1000))));
    });
    EXPECT_TRUE(eventually([&] { return link.holding(Relay::kToClient); }));
    return reply;
  }
};
POINTSERVE_ON_EACH_DEVICE(LifeCycle);

TEST_P(LifeCycle, DuringTheDelayHealthIsNotServingAndFramesAreServed) {
  start({"--shutdown-delay", kForever});
  ASSERT_TRUE(is_healthy(server().address()));
  terminate();
  ASSERT_TRUE(eventually([&] { return !is_healthy(server().address()); }));
  {
    Links links(connect());
    for (const Link link : kLinks) EXPECT_EQ(try_short_frame(links, link), std::nullopt);
  }
  crash();
}

TEST_P(LifeCycle, QueuedFramesAreAnsweredOnEveryLinkAndOpenStreamsEnd) {
  start({"--lanes", "1", "--shutdown-timeout", kForever});
  const v1::Frame frame = frame_of({street_scan(kUsualScan, 0.5), street_scan(kUsualScan)},
                                   std::vector(4, registration("a", "b")));
  const std::string alone = answer_of(connect().run(frame));

  std::atomic<std::uint32_t> answered = 0;
  const auto expect_answer = [&](const v1::FrameResult& result) {
    EXPECT_TRUE(answer_of(result) == alone);
    ++answered;
  };
  const client::Stream idle(connect(), [](const auto&) {});
  client::Stream stream(connect(), [&](const auto& reply) { expect_answer(reply.result()); },
                        {.window = 3});
  for (int i = 0; i < 3; ++i) stream.send(frame);
  std::vector<std::future<void>> calls;
  for (const Link link : {Link::kUnary, Link::kUnary, Link::kSharedMemory}) {
    calls.push_back(std::async(std::launch::async,
                               [&, link] { expect_answer(Links(connect()).run(link, frame)); }));
  }
  ASSERT_TRUE(eventually([&] {
    const std::uint32_t done = answered;
    const v1::StatusResponse now = status();
    return done + now.busy_lanes() + now.queued_requests() == 6;
  }));

  terminate();
  for (auto& call : calls) call.get();
  stream.flush();
  EXPECT_EQ(answered, 6);
  EXPECT_EQ(exit_status(), 0);
}

TEST_P(LifeCycle, AReplyOnASlowLinkIsDeliveredWhileNewFramesAreRefused) {
  start({"--shutdown-timeout", kForever});
  Relay link(server().address());
  std::future<v1::FrameResult> reply = hold_a_reply(link);
  Links links(connect());
  terminate();
  EXPECT_TRUE(
      eventually([&] { return try_short_frame(links, Link::kUnary) == Code::kUnavailable; }));
  EXPECT_FALSE(server().process().ends_within(1s));

  link.resume(Relay::kToClient);
  EXPECT_TRUE(points_of(reply.get(), 11) == points_from(street_scan(kUsualScan), "x", -1000));
  EXPECT_EQ(exit_status(), 0);
}

TEST_P(LifeCycle, AClientThatNeverReadsKeepsTheServerOnlyUntilTheTimeout) {
  start({"--shutdown-timeout", "0.1"});
  std::future<v1::FrameResult> reply;
  Relay link(server().address());
  reply = hold_a_reply(link);
  terminate();
  EXPECT_EQ(exit_status(), 0);
  EXPECT_THAT(server().log(), HasSubstr("--shutdown-timeout has passed"));
}

TEST_P(LifeCycle, UnderLoadEachFrameIsAnsweredOrUnavailable) {
  start({"--shutdown-timeout", kForever});
  const auto clients =
      load(server().address(), {Link::kUnary, Link::kUnary, Link::kUnary, Link::kSharedMemory});
  terminate();
  EXPECT_EQ(exit_status(), 0);
}

TEST_P(LifeCycle, SystemdIsToldWhenTheServerIsReadyAndWhenItStops) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "notify";
  const FileDescriptor systemd(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un name{.sun_family = AF_UNIX};
  path.copy(name.sun_path, sizeof name.sun_path - 1);
  ASSERT_EQ(::bind(systemd.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name), 0);
  const auto next = [&] {
    std::string message(64, '\0');
    message.resize(check_errno(::recv(systemd.get(), message.data(), message.size(), 0), "recv"));
    return message;
  };

  ::setenv("NOTIFY_SOCKET", path.c_str(), 1);
  start();
  ::unsetenv("NOTIFY_SOCKET");
  EXPECT_EQ(next(), "READY=1");
  stop();
  EXPECT_EQ(next(), "STOPPING=1");
}

TEST_P(LifeCycle, ASecondServerOnTheSameSocketOrMetricsPortRefusesToStart) {
  const std::vector<std::string> flags{"--device", GetParam()};
  const client::LocalServer first({.arguments = flags, .metrics = "127.0.0.1:0"});
  EXPECT_THAT(([&] { client::LocalServer({flags, first.address()}); }),
              FailsWith(Code::kUnavailable, "in use"));
  EXPECT_THAT(([&] { client::LocalServer({flags, "", first.metrics_address()}); }),
              FailsWith(Code::kUnavailable, "--metrics"));
  EXPECT_TRUE(is_healthy(first.address()));
}

class GpuTrouble : public ServerTest {
 protected:
  // Poisons the context of a server that has clients on those links.
  static void expect_clean_failure(const std::vector<Link>& links) {
    client::LocalServer server({.arguments = {"--device", "cuda", "--shutdown-delay", "10"},
                                .program = client::sibling_program("poisonable-server")});
    Links later(client::Client(server.address()).with_timeout(60s));
    ASSERT_EQ(try_short_frame(later, Link::kUnary), std::nullopt);
    const auto clients = load(server.address(), links);

    server.process().signal(SIGUSR1);
    EXPECT_TRUE(eventually([&] { return !is_healthy(server.address()); }));
    for (const Link link : {Link::kSharedMemory, Link::kStream, Link::kUnary}) {
      EXPECT_EQ(try_short_frame(later, link), Code::kUnavailable);
    }
    EXPECT_TRUE(server.process().ends_within(60s));
    EXPECT_EQ(server.stop(), EXIT_FAILURE) << server.log();
    EXPECT_THAT(server.log(),
                AllOf(HasSubstr("the device failed"), Not(HasSubstr("still running"))));
  }
};
INSTANTIATE_TEST_SUITE_P(On, GpuTrouble, testing::Values("cuda"),
                         [](const auto& device) { return device.param; });

TEST_P(GpuTrouble, APoisonedContextStopsAnIdleServer) {
  expect_clean_failure({});
}

TEST_P(GpuTrouble, APoisonedContextStopsABusyServer) {
  expect_clean_failure({Link::kUnary, Link::kUnary, Link::kStream, Link::kSharedMemory});
}

TEST_P(GpuTrouble, TooLittleMemoryGivesWhatIsNeededWhatIsFreeAndTheFlags) {
  for (const auto& [lane, residents] : {std::pair{"1024GiB", "64MiB"}, {"64MiB", "1024GiB"}}) {
    const std::vector<std::string> flags{"--device",      "cuda", "--lanes",           "1",
                                         "--lane-memory", lane,   "--resident-memory", residents};
    EXPECT_THAT([&] { client::LocalServer({flags}); },
                testing::ThrowsMessage<client::Error>(
                    AllOf(HasSubstr("exit status 1"), HasSubstr("need 1048640 MiB of GPU memory"),
                          ContainsRegex("has [1-9][0-9]* of its [1-9][0-9]* MiB free"),
                          HasSubstr("--lane-memory"), HasSubstr("--resident-memory"))));
  }
}

}  // namespace
}  // namespace pointserve::test
