#include <google/protobuf/empty.pb.h>

#include <future>
#include <random>

#include "client/lib/channel.hpp"
#include "tests/support/server_fixture.hpp"
#include "tests/support/server_links.hpp"

namespace pointserve::test {
namespace {

using client::Code;
using testing::HasSubstr;

using Frames = ServerTest;
POINTSERVE_ON_EACH_DEVICE(Frames);

// A call to any service, with the request and the reply as they are on the wire.
std::string call_raw(const std::string& address, const std::string& path, std::string request) {
  google::protobuf::Empty reply;
  const auto [error, pass] =
      client::Link(address, {}, client::Link::Policy::kOneReplica)
          .call(path, "raw", wire::Rope(std::move(request)), reply, client::kDefaultTimeout);
  if (error) throw client::Error(*error);
  return reply.SerializeAsString();
}

v1::Frame one_of_each() {
  return frame_of({street_scan(kSmallScan, 0.3), street_scan()},
                  {chain("a"), registration("a", "b"), inference("b")});
}

TEST_P(Frames, OperationsShareInputsAndEachHasItsOwnOutcome) {
  start();
  const v1::PointCloud scan = street_scan();
  std::vector operations{pass_through("a", "x", 0), chain("a", /*leaf=*/0),
                         pass_through("front", "y", 0), pass_through("broken", "y", 0),
                         inference("a")};
  operations[0].set_name("front");
  operations[1].set_name("broken");
  const v1::FrameResult result = connect().run(frame_of({scan}, operations));

  EXPECT_EQ(points_of(result, 0), points_from(scan, "x", 0));
  EXPECT_THAT([&] { points_of(result, 1); }, FailsWith(Code::kInvalidArgument, "leaf"));
  EXPECT_EQ(points_of(result, 2), points_from(result.results(0).filter().cloud(), "y", 0));
  EXPECT_THAT([&] { points_of(result, 3); }, FailsWith(Code::kFailedPrecondition));
  EXPECT_THAT([&] { points_of(result, 4); }, FailsWith(Code::kNotFound, kModel));
  EXPECT_THAT(result.execution().device(), testing::StartsWith(GetParam()));
  EXPECT_EQ(result.execution().instance_id(), status().instance_id());
}

TEST_P(Frames, ThePlainCallsAnswerAsAFrameDoes) {
  start_with_model();
  const client::Client client = connect();
  v1::Frame frame = one_of_each();
  const v1::FrameResult together = client.run(frame);
  client::check(together);

  const auto bits = [](auto response) {
    response.clear_execution();
    return response.SerializeAsString();
  };
  v1::FilterRequest filter = frame.operations(0).filter();
  *filter.mutable_inputs(0)->mutable_cloud()->mutable_cloud() = frame.inputs(0).cloud();
  filter.clear_delivery();
  EXPECT_TRUE(bits(client.filter(filter)) == bits(together.results(0).filter()));

  v1::RegisterRequest pair;
  *pair.mutable_source()->mutable_cloud() = frame.inputs(0).cloud();
  *pair.mutable_target()->mutable_cloud() = frame.inputs(1).cloud();
  EXPECT_TRUE(bits(client.register_(pair)) == bits(together.results(1).registration()));

  v1::InferRequest infer;
  infer.set_model(kModel);
  *infer.mutable_cloud()->mutable_cloud() = frame.inputs(1).cloud();
  EXPECT_TRUE(bits(client.infer(infer)) == bits(together.results(2).infer()));

  filter.mutable_steps(0)->mutable_pass_through()->set_field("height");
  EXPECT_THAT([&] { client.filter(filter); }, FailsWith(Code::kInvalidArgument, "intensity"));
}

TEST_P(Frames, TheSameRequestGivesTheSameBitsOnEveryLinkAtOnce) {
  start_with_model();
  const v1::Frame frame = one_of_each();
  const v1::FrameResult alone = connect().run(frame);
  client::check(alone);

  std::vector<std::future<void>> clients;
  clients.reserve(kLinks.size());
  for (const Link link : kLinks) {
    clients.push_back(std::async(std::launch::async, [&, link] {
      Links links(connect());
      for (int round = 0; round < 2; ++round) {
        EXPECT_TRUE(answer_of(links.run(link, frame)) == answer_of(alone))
            << static_cast<int>(link);
      }
    }));
  }
  for (auto& client : clients) client.get();
}

TEST_P(Frames, AThousandWarmRequestsAllocateNothingAndEachIsInTheHistograms) {
  constexpr int kRequests = 1000;
  start_with_metrics();
  const client::Client client = connect();
  const v1::PointCloud scan = street_scan(kUsualScan);
  const auto allocations = status().device_allocations();
  const Metrics before = metrics();

  std::mt19937 random(1);
  for (int i = 0; i < kRequests; ++i) {
    v1::PointCloud cloud = scan;
    cloud.set_width(random() % scan.width() >> random() % 12);
    cloud.mutable_buffer()->mutable_data()->resize(cloud.width() * cloud.point_step());
    client::check(client.run(frame_of({cloud}, {chain("a")})));
  }

  EXPECT_EQ(status().device_allocations(), allocations);
  const auto grows_by = [&](double count, const char* name,
                            const std::vector<std::string>& labels) {
    EXPECT_TRUE(eventually([&] {
      return metrics().sum(name, labels) - before.sum(name, labels) == count;
    })) << name
        << ' ' << testing::PrintToString(labels);
  };
  grows_by(0, "pointserve_device_allocations_total", {});
  grows_by(kRequests, "grpc_server_handled_total", {R"(grpc_method="Run")", R"(grpc_code="OK")"});
  grows_by(kRequests, "grpc_server_handling_seconds_count", {R"(grpc_method="Run")"});
  for (const std::string stage : {"gather", "queue", "upload", "compute", "reply"}) {
    grows_by(kRequests, "pointserve_stage_seconds_count", {"stage=\"" + stage + '"'});
  }

  // The call succeeds, though its operation fails.
  client.run(frame_of({scan}, {pass_through("a", "no such field", 0)}));
  grows_by(1, "pointserve_failures_total", {R"(code="InvalidArgument")"});
}

TEST_P(Frames, ARequestAndAReplyOf256MiBWorkWithDefaultSettings) {
  start();
  const v1::PointCloud scan = street_scan(kUsualScan);
  std::string points;
  while (points.size() < 256 << 20) points += scan.buffer().data();
  v1::Frame frame = frame_of({scan}, {pass_through("a", "x", -1000)});
  v1::PointCloud& cloud = *frame.mutable_inputs(0)->mutable_cloud();
  cloud.set_width(points.size() / cloud.point_step());
  client::Attachments attachments;
  client::attach(*cloud.mutable_buffer(), std::as_bytes(std::span(points)), attachments);

  EXPECT_TRUE(points_of(connect().run(frame, attachments)) == points);
  EXPECT_TRUE(eventually([&] { return holds_nothing(); }));
}

TEST_P(Frames, HealthAndReflectionAreServed) {
  start();
  const std::string serving = "\x08\x01";
  EXPECT_EQ(call_raw(server().address(), "/grpc.health.v1.Health/Check", ""), serving);
  const std::string list_services = "\x3a\x01*";
  EXPECT_THAT(
      call_raw(server().address(), "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
               list_services),
      HasSubstr("pointserve.v1.PointService"));
}

TEST_P(Frames, BytesThatAreNoRequestAreRefusedAndTheServerCarriesOn) {
  start();
  for (const char* bytes : {"\x0a\x7f", "\xff\xff\xff"}) {
    EXPECT_THAT([&] { call_raw(server().address(), client::method_path("Run"), bytes); },
                FailsWith(Code::kInvalidArgument, "malformed"));
  }
  EXPECT_NO_THROW(client::check(connect().run(frame_of({street_scan()}, {chain("a")}))));
}

TEST_P(Frames, ASecondServerOnTheSamePortRefusesToStart) {
  start();
  const std::string first = status().instance_id();
  EXPECT_THAT(([&] { client::LocalServer({{"--device", GetParam()}, server().address()}); }),
              FailsWith(Code::kUnavailable, server().address()));
  EXPECT_EQ(connect().status().instance_id(), first);
}

TEST_P(Frames, AClientFailsAtOnceWhileTheServerIsDownAndWorksOnceItIsBack) {
  start();
  const client::Client client = connect();
  const std::string first = client.status().instance_id();
  stop();
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT([&] { client.status(); }, FailsWith(Code::kUnavailable, client.address()));
  }
  start();
  EXPECT_NE(client.status().instance_id(), first);
}

}  // namespace
}  // namespace pointserve::test
