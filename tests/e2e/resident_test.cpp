#include <set>

#include "client/lib/resident_cloud.hpp"
#include "tests/support/server_fixture.hpp"

namespace pointserve::test {
namespace {

using client::Code;
using client::ResidentCloud;

using Residents = ServerTest;
POINTSERVE_ON_EACH_DEVICE(Residents);

std::string fetch(const client::Client& client, const v1::PointCloud& cloud) {
  return points_of(client.run(frame_of({cloud}, {pass_through("a", "x", -1000)})));
}

TEST_P(Residents, InputsAndResultsStayUntilTheyAreReleased) {
  start();
  const client::Client client = connect();
  const v1::PointCloud scan = street_scan();
  std::optional input = ResidentCloud::upload(client, scan);
  v1::Operation front = pass_through("a", "x", 0);
  front.mutable_filter()->mutable_delivery()->set_mode(v1::DELIVERY_MODE_RESIDENT);
  const v1::FrameResult result = client.run(frame_of({input->cloud()}, {front}));
  std::optional<ResidentCloud> output(std::in_place, client,
                                      result.results(0).filter().cloud().buffer().handle());

  const v1::StatusResponse holding = status();
  ASSERT_EQ(holding.clients_size(), 1);
  EXPECT_THAT(holding.clients(0).client(), testing::StartsWith(client.name()));
  EXPECT_EQ(holding.clients(0).resident_clouds(), 2);
  EXPECT_GE(holding.clients(0).resident_bytes(), scan.buffer().data().size());
  EXPECT_EQ(holding.SerializeAsString().find(input->handle()), std::string::npos);

  const v1::PointCloud released = input->cloud();
  input.reset();
  EXPECT_THAT([&] { fetch(client, released); }, FailsWith(Code::kNotFound, "handle"));
  EXPECT_NO_THROW(client.release({released.buffer().handle()}));
  EXPECT_EQ(fetch(connect(), output->cloud()), points_from(scan, "x", 0));
  output.reset();
  EXPECT_TRUE(eventually([&] { return holds_nothing(); }));
}

TEST_P(Residents, AResidentTargetGivesTheSamePoseEachTimeAndAtEachLeaf) {
  start();
  const client::Client client = connect();
  const v1::PointCloud source = street_scan(4 * kSmallScan, 0.3);
  const v1::PointCloud target = street_scan(4 * kSmallScan);
  const ResidentCloud resident = ResidentCloud::upload(client, target);

  for (const double leaf : {0.25, 0.25, 0.5, 0.25}) {
    v1::Operation operation = registration("a", "b");
    operation.mutable_registration()->set_leaf(leaf);
    const v1::FrameResult result = client.run(frame_of({source, resident.cloud()}, {operation}));
    client::check(result);
    EXPECT_TRUE(answer_of(result) ==
                answer_of(client.run(frame_of({source, target}, {operation}))));
  }
}

TEST_P(Residents, AQuotaRefusesOneClientAndLeavesOthersAlone) {
  start({"--client-resident-clouds", "3", "--client-resident-memory", "1000000"});
  const client::Client greedy = connect();
  const v1::PointCloud scan = street_scan();
  EXPECT_THAT([&] { ResidentCloud::upload(greedy, street_scan(kUsualScan)); },
              FailsWith(Code::kResourceExhausted, "--client-resident-memory"));

  std::vector<ResidentCloud> held;
  while (held.size() < 3) held.push_back(ResidentCloud::upload(greedy, scan));
  EXPECT_THAT([&] { ResidentCloud::upload(greedy, scan); },
              FailsWith(Code::kResourceExhausted, "--client-resident-clouds"));

  const client::Client other = connect();
  EXPECT_EQ(fetch(other, ResidentCloud::upload(other, scan).cloud()), scan.buffer().data());
  EXPECT_EQ(fetch(greedy, held.front().cloud()), scan.buffer().data());
  held.pop_back();
  EXPECT_NO_THROW(ResidentCloud::upload(greedy, scan));
}

TEST_P(Residents, AnIdleCloudIsDroppedAndIsThenNotFound) {
  start({"--resident-timeout", "0.1"});
  const client::Client client = connect();
  const ResidentCloud resident = ResidentCloud::upload(client, street_scan());
  EXPECT_TRUE(eventually([&] { return holds_nothing(); }));
  EXPECT_THAT([&] { fetch(client, resident.cloud()); },
              FailsWith(Code::kNotFound, "--resident-timeout"));
}

TEST_P(Residents, HandlesAreLongAndNeverRepeatEvenAfterARestart) {
  std::set<std::string> handles;
  for (int run = 0; run < 2; ++run) {
    start();
    for (int i = 0; i < 5; ++i) {
      handles.insert(ResidentCloud::upload(connect(), street_scan(100)).handle());
    }
  }
  EXPECT_EQ(handles.size(), 10);
  EXPECT_THAT(handles, testing::Each(testing::SizeIs(testing::Ge(20))));
}

}  // namespace
}  // namespace pointserve::test
