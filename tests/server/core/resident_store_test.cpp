#include "server/core/resident_store.hpp"

#include <algorithm>
#include <list>
#include <random>
#include <thread>

#include "tests/server/refusal.hpp"

namespace pointserve::server {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kPoolBytes = 64 * gpu::kAlignment;

TEST(Pool, PartsNeverOverlapAndTheGapsJoinAgain) {
  const auto device = gpu::Device::cpu();
  Pool pool(device->allocate(gpu::Memory::kDevice, kPoolBytes));
  std::mt19937 random(1);
  std::list<Pool::Part> parts;
  for (int i = 0; i < 5000; ++i) {
    const std::size_t bytes = random() % (kPoolBytes / 8);
    std::optional<Pool::Part> part = pool.take(bytes);
    if (!part) {
      parts.erase(std::next(parts.begin(), random() % parts.size()));
      continue;
    }
    const std::span<std::byte> fresh = part->bytes();
    ASSERT_GE(fresh.size(), bytes);
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(fresh.data()) % gpu::kAlignment, 0);
    for (const Pool::Part& other : parts) {
      ASSERT_GE(std::max(fresh.begin(), other.bytes().begin()),
                std::min(fresh.end(), other.bytes().end()));
    }
    parts.emplace_back(*std::move(part)).shrink_to(random() % (bytes + 1));
  }
  parts.clear();
  EXPECT_TRUE(pool.take(kPoolBytes));
  EXPECT_FALSE(pool.take(SIZE_MAX));
}

class ResidentStoreTest : public testing::Test {
 protected:
  // Of 12 bytes a point, with room at first for 100 of them.
  std::string add(const std::string& client, std::uint32_t points = 100) {
    const gpu::Cloud kind{gpu::Layout::xyz()};
    return store_.add(std::make_shared<Resident>(kind.with(nullptr, gpu::Count(points)),
                                                 CloudHeader(), store_.allot(client, 1200)),
                      now_);
  }

  bool keep_surface(Resident& resident, double leaf, std::size_t bytes = 100) {
    std::optional<Storage> storage = store_.allot_beside(resident, bytes);
    if (!storage) return false;
    resident.keep({{.leaf = leaf}, {}, *std::move(storage)});
    return true;
  }

  const Clock::time_point now_ = Clock::now();
  std::unique_ptr<gpu::Device> device_ = gpu::Device::cpu();
  ResidentStore store_{device_->allocate(gpu::Memory::kDevice, kPoolBytes),
                       {.client_count{2, "--count"},
                        .client_bytes{3000, "--bytes"},
                        .total_bytes{kPoolBytes, "--all"}},
                       10s};
};

TEST_F(ResidentStoreTest, ACloudCostsOnlyThePointsThatItHas) {
  EXPECT_EQ(store_.find(add("a", 7), now_)->cloud().size.capacity(), 7);
  EXPECT_EQ(store_.quota().total(), (Amount{1, 84}));
  EXPECT_EQ(device_->allocations(), 1);
}

TEST_F(ResidentStoreTest, AQuotaRefusesOnlyItsOwnClient) {
  const std::string first = add("a");
  EXPECT_REFUSED(store_.allot("a", 1801), Code::kResourceExhausted, "--bytes");
  add("a");
  EXPECT_REFUSED(add("a", 1), Code::kResourceExhausted, "--count");
  add("b");
  store_.release(first);
  EXPECT_NO_THROW(add("a"));
}

TEST_F(ResidentStoreTest, APoolWithNoGapChargesNothing) {
  std::vector<Storage> crumbs;
  while (crumbs.size() < 64) crumbs.push_back(store_.allot(std::to_string(crumbs.size()), 1));
  EXPECT_REFUSED(store_.allot("a", 1), Code::kResourceExhausted, "--all");
  EXPECT_EQ(store_.quota().total(), (Amount{64, 64}));
}

TEST_F(ResidentStoreTest, OnlyACloudLeftIdleExpires) {
  const std::string used = add("a");
  const std::string idle = add("a");
  store_.find(used, now_ + 9s);
  EXPECT_REFUSED(store_.find(idle, now_ + 11s), Code::kNotFound, "--resident-timeout");
  store_.release_idle(now_ + 18s);
  EXPECT_EQ(store_.quota().total().count, 1);
  EXPECT_NO_THROW(store_.find(used, now_ + 18s));
}

TEST_F(ResidentStoreTest, ACloudInUseOutlivesItsHandle) {
  const std::string handle = add("a");
  std::shared_ptr<Resident> in_use = store_.find(handle, now_);
  store_.release(handle);
  EXPECT_REFUSED(store_.find(handle, now_), Code::kNotFound);
  EXPECT_NE(store_.find(add("b"), now_)->cloud().data, in_use->cloud().data);
  in_use.reset();
  EXPECT_FALSE(store_.quota().by_client().contains("a"));
}

TEST_F(ResidentStoreTest, TheNewestSurfacesAreKeptAtTheOwnersCost) {
  const std::shared_ptr<Resident> resident = store_.find(add("a"), now_);
  for (const double leaf : {1, 2, 3, 4, 5, 5}) ASSERT_TRUE(keep_surface(*resident, leaf));
  EXPECT_EQ(resident->surface({.leaf = 1}), nullptr);
  EXPECT_NE(resident->surface({.leaf = 2}), nullptr);
  EXPECT_EQ(store_.quota().by_client().at("a"), (Amount{1, 1600}));
  EXPECT_FALSE(keep_surface(*resident, 6, 1401));
}

TEST_F(ResidentStoreTest, ThreadsThatShareCloudsLeaveNothingBehind) {
  const std::string shared = add("owner");
  const auto work = [&](int client) {
    for (int i = 0; i < 500; ++i) {
      const std::string own = add(std::to_string(client));
      const std::shared_ptr<Resident> common = store_.find(shared, now_);
      if (!common->surface({.leaf = i % 6 * 1.0})) keep_surface(*common, i % 6);
      store_.release_idle(now_);
      store_.release(own);
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < 4) threads.emplace_back(work, threads.size());
  threads.clear();
  store_.release(shared);
  EXPECT_THAT(store_.quota().by_client(), testing::IsEmpty());
}

}  // namespace
}  // namespace pointserve::server
