#include "client/lib/shared_memory.hpp"

#include <fcntl.h>

#include <random>

#include "common/local_socket.hpp"
#include "pointserve/v1/local.pb.h"
#include "tests/support/server_fixture.hpp"
#include "tests/support/server_links.hpp"

namespace pointserve::test {
namespace {

using client::Code;

using Leases = ServerTest;
POINTSERVE_ON_EACH_DEVICE(Leases);

constexpr std::size_t kLeaseBytes = 1 << 20;

v1::Frame front_half() {
  return frame_of({street_scan()}, {pass_through("a", "x", 0)});
}

v1::SharedRegion& input_region(v1::Frame& frame) {
  return *frame.mutable_inputs(0)->mutable_cloud()->mutable_buffer()->mutable_shared();
}

v1::SharedRegion& output_region(v1::Frame& frame) {
  return *frame.mutable_operations(0)->mutable_filter()->mutable_delivery()->mutable_region();
}

std::string points_in(const client::Lease& lease, const v1::FrameResult& result) {
  client::check(result);
  return wire::Rope(lease.view(result.results(0).filter().cloud().buffer())).to_string();
}

TEST_P(Leases, PointsAndResultsMayLieAtAnyOffsetAndNothingElseIsWritten) {
  start();
  const client::SharedMemory link(connect());
  const client::Lease lease = link.lease(kLeaseBytes);
  const v1::PointCloud scan = street_scan();
  const std::string expected = points_from(scan, "x", 0);
  v1::Frame frame = lease.stage(front_half());
  input_region(frame) = lease.region(3, scan.buffer().data().size());
  output_region(frame) = lease.region(500'001, expected.size());
  std::string memory(kLeaseBytes, '#');
  memory.replace(3, scan.buffer().data().size(), scan.buffer().data());
  wire::Rope(memory).copy_to(lease.bytes().data());

  EXPECT_EQ(points_in(lease, link.run(frame)), expected);
  memory.replace(500'001, expected.size(), expected);
  EXPECT_TRUE(wire::Rope(lease.bytes()).to_string() == memory);

  std::ranges::fill(lease.bytes().subspan(500'001), std::byte{'#'});
  output_region(frame).set_size(expected.size() - 1);
  EXPECT_THAT([&] { client::check(link.run(frame)); },
              FailsWith(Code::kResourceExhausted, std::to_string(expected.size())));
  EXPECT_EQ(lease.bytes()[500'000 + expected.size()], std::byte{'#'});
}

TEST_P(Leases, RegionsPastTheEndAreRefusedEvenIfTheirSumsOverflow) {
  start();
  const client::SharedMemory link(connect());
  const client::Lease lease = link.lease(kLeaseBytes);
  v1::Frame good = lease.stage(front_half());
  const std::uint64_t size = input_region(good).size();

  for (const v1::SharedRegion& region :
       {lease.region(kLeaseBytes - size + 1, size), lease.region(kLeaseBytes + 1, 0),
        lease.region(-size, size), lease.region(1, UINT64_MAX)}) {
    for (const auto part : {input_region, output_region}) {
      v1::Frame frame = good;
      part(frame) = region;
      EXPECT_THAT([&] { client::check(link.run(frame)); },
                  FailsWith(Code::kInvalidArgument, "past the end"));
    }
  }
  EXPECT_EQ(points_in(lease, link.run(good)), points_from(street_scan(), "x", 0));
}

TEST_P(Leases, ALeaseIsOfNoUseToAnotherConnectionNorAfterItsEnd) {
  start();
  const client::SharedMemory owner(connect());
  const client::SharedMemory other(connect());
  std::optional lease = owner.lease(kLeaseBytes);
  const client::Lease others_own = other.lease(kLeaseBytes);
  const v1::Frame frame = lease->stage(front_half());

  EXPECT_THAT([&] { other.run(frame); }, FailsWith(Code::kNotFound, "lease"));
  EXPECT_THAT([&] { connect().run(frame); }, FailsWith(Code::kInvalidArgument, "local socket"));
  EXPECT_NO_THROW(client::check(owner.run(frame)));
  lease.reset();
  EXPECT_THAT([&] { owner.run(frame); }, FailsWith(Code::kNotFound, "lease"));
}

TEST_P(Leases, TheMemoryIsSealedAndEndsWithItsConnection) {
  start();
  std::optional socket = wire::LocalSocket::connect(status().local_socket());
  EXPECT_EQ(socket->peer().pid, server().process().pid());
  v1::LocalRequest request;
  request.set_lease_bytes(kLeaseBytes);
  socket->send(wire::encode(request));
  FileDescriptor memory;
  ASSERT_TRUE(socket->receive(1000, &memory) && memory);

  EXPECT_NE(::ftruncate(memory.get(), 0), 0);
  EXPECT_NE(::ftruncate(memory.get(), 2 * kLeaseBytes), 0);
  EXPECT_NE(::fcntl(memory.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE), 0);

  const v1::StatusResponse holding = status();
  ASSERT_EQ(holding.clients_size(), 1);
  EXPECT_EQ(holding.clients(0).leases(), 1);
  EXPECT_EQ(holding.clients(0).leased_bytes(), kLeaseBytes);
  socket.reset();
  EXPECT_TRUE(eventually([&] { return holds_nothing(); }));
}

TEST_P(Leases, AQuotaRefusesItsOwnClientUntilItFreesSome) {
  start({"--client-leases", "2"});
  const client::SharedMemory link(connect());
  EXPECT_THAT([&] { link.lease(0); }, FailsWith(Code::kInvalidArgument));
  EXPECT_THAT([&] { link.lease(SIZE_MAX); },
              FailsWith(Code::kResourceExhausted, "--client-lease-memory"));

  const client::Lease first = link.lease(1);
  std::optional second = link.lease(1);
  EXPECT_THAT([&] { link.lease(1); }, FailsWith(Code::kResourceExhausted, "--client-leases"));
  second.reset();
  EXPECT_EQ(link.lease(1).bytes().size(), 1);
}

TEST_P(Leases, AClientThatRewritesItsBufferSpoilsOnlyItsOwnAnswer) {
  start_with_model();
  const v1::Frame frame = frame_of({street_scan(), street_scan()},
                                   {chain("a"), registration("a", "b"), inference("b")});
  const std::string alone = answer_of(connect().run(frame));

  const client::SharedMemory link(connect());
  const client::Lease lease = link.lease(16 * kLeaseBytes);
  v1::Frame staged = lease.stage(frame);
  const std::size_t inputs_end = output_region(staged).offset();
  const std::jthread scribbler([&](const std::stop_token& stop) {
    for (std::mt19937 random(1); !stop.stop_requested(); std::this_thread::yield()) {
      volatile std::byte& byte = lease.bytes()[random() % (2 * inputs_end)];
      byte = static_cast<std::byte>(random());
    }
  });

  Links careful(connect());
  for (int round = 0; round < 5; ++round) {
    lease.stage(frame);
    EXPECT_EQ(link.run(staged).results_size(), 3);
    EXPECT_TRUE(answer_of(careful.run(Link::kSharedMemory, frame)) == alone);
  }
}

TEST_P(Leases, WhenTheServerDiesCallsFailAndTheMemoryStaysMapped) {
  start();
  const client::SharedMemory link(connect());
  const client::Lease lease = link.lease(kLeaseBytes);
  crash();
  EXPECT_THAT([&] { link.run(lease.stage(front_half())); }, FailsWith(Code::kUnavailable));
}

}  // namespace
}  // namespace pointserve::test
