#include "server/core/leases.hpp"

#include <fcntl.h>

#include "tests/server/refusal.hpp"

namespace pointserve::server {
namespace {

class LeasesTest : public testing::Test {
 protected:
  std::unique_ptr<gpu::Device> device_ = gpu::Device::cpu();
  Quota quota_{
      "leases",
      {.client_count{2, "--count"}, .client_bytes{100, "--bytes"}, .total_bytes{150, "--all"}}};
  Leases leases_{*device_, quota_, "a"};
};

TEST_F(LeasesTest, TheServerSeesWhatTheClientWrites) {
  const Leases::Grant grant = leases_.open(100);
  ASSERT_EQ(::pwrite(grant.file.get(), "x", 1, 99), 1);
  EXPECT_EQ(leases_.region(grant.id, 99, 1).host[0], std::byte{'x'});
}

TEST_F(LeasesTest, TheClientCanNeitherResizeTheFileNorSealIt) {
  const Leases::Grant grant = leases_.open(100);
  EXPECT_EQ(::ftruncate(grant.file.get(), 0), -1);
  EXPECT_EQ(::ftruncate(grant.file.get(), 101), -1);
  EXPECT_EQ(::fcntl(grant.file.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE), -1);
}

TEST_F(LeasesTest, ARegionLiesWithinItsLease) {
  const std::uint64_t id = leases_.open(100).id;
  EXPECT_TRUE(leases_.region(id, 100, 0).host.empty());
  EXPECT_REFUSED(leases_.region(id, 100, 1), Code::kInvalidArgument, "past the end");
  EXPECT_REFUSED(leases_.region(id, 101, 0), Code::kInvalidArgument);
  EXPECT_REFUSED(leases_.region(id, 2, UINT64_MAX), Code::kInvalidArgument);
  EXPECT_REFUSED(leases_.region(id, UINT64_MAX, 2), Code::kInvalidArgument);
}

TEST_F(LeasesTest, ALeaseIsOneConnectionsUntilItEnds) {
  const std::uint64_t id = leases_.open(10).id;
  Leases other(*device_, quota_, "a");
  other.open(10);
  EXPECT_REFUSED(other.region(id, 0, 1), Code::kNotFound);
  EXPECT_REFUSED(other.end(id), Code::kNotFound);
  leases_.end(id);
  EXPECT_REFUSED(leases_.region(id, 0, 1), Code::kNotFound);
}

TEST_F(LeasesTest, EachQuotaNamesItsFlagAndIsFreedWithTheConnection) {
  EXPECT_REFUSED(leases_.open(0), Code::kInvalidArgument);
  leases_.open(60);
  EXPECT_REFUSED(leases_.open(41), Code::kResourceExhausted, "--bytes");
  EXPECT_REFUSED(leases_.open(UINT64_MAX), Code::kResourceExhausted, "--bytes");
  leases_.open(40);
  EXPECT_REFUSED(leases_.open(1), Code::kResourceExhausted, "--count");
  {
    Leases other(*device_, quota_, "b");
    EXPECT_REFUSED(other.open(51), Code::kResourceExhausted, "--all");
    other.open(50);
  }
  EXPECT_THAT(quota_.by_client(), testing::ElementsAre(testing::Pair("a", Amount{2, 100})));
}

}  // namespace
}  // namespace pointserve::server
