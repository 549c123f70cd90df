#include "gpu/filters/point_steps.hpp"
#include "gpu/filters/voxel_grid.hpp"
#include "gpu/runtime/arena.hpp"
#include "tests/gpu/engine_test.hpp"

namespace pointserve::gpu {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

struct ArenaTest : testing::Test {
  std::unique_ptr<Device> device = Device::cpu();
  Reserve reserve{*device, Memory::kDevice, 64 * kMebibyte, "--the-setting"};
  Arena arena{device->allocate(Memory::kDevice, kMebibyte), reserve};
};

TEST_F(ArenaTest, ReusesRewoundMemoryUnlessFenced) {
  const Arena::Position start = arena.position();
  std::byte* first = arena.allocate(1000);
  arena.rewind(start);
  EXPECT_EQ(arena.allocate(10), first);

  arena.fence();
  arena.rewind(start);
  EXPECT_GE(arena.allocate(10), first + 1000);
  arena.lift_fence();
  arena.rewind(start);
  EXPECT_EQ(arena.allocate(10), first);
}

TEST_F(ArenaTest, LargeRequestsAllocateOnlyTheFirstTime) {
  for (size_t round = 0; round < 5; ++round) {
    arena.allocate(20 * kMebibyte - round);
    EXPECT_TRUE(arena.has_borrowed());
    arena.reset();
    EXPECT_EQ(reserve.borrowed_bytes(), 0);
  }
  EXPECT_EQ(device->allocations(), 2);
}

TEST_F(ArenaTest, RefusesBeyondTheReserveAndNamesTheSetting) {
  arena.allocate(40 * kMebibyte);
  EXPECT_THAT([&] { arena.allocate(40 * kMebibyte); },
              testing::ThrowsMessage<LimitExceeded>(testing::HasSubstr("--the-setting")));
  arena.reset();
  EXPECT_NE(arena.allocate(60 * kMebibyte), nullptr) << "an idle block should make way";
}

ON_EVERY_EXECUTOR(ExecutorTest);

TEST_P(ExecutorTest, WarmRequestsOfAnySizeAllocateNothing) {
  std::mt19937 random(1);
  const HostCloud all = cloud_of(clumpy_points(random, 20000));
  const uint64_t before = device().allocations();
  for (int i = 0; i < 20; ++i) {
    HostCloud part = all;
    part.bytes.resize(random() % all.size() * all.layout.stride());
    run(part, {PassThrough{"z", -5}, VoxelGrid{0.3}});
  }
  EXPECT_EQ(device().allocations(), before);
}

TEST_P(ExecutorTest, OneGraphServesOtherValuesAndLayouts) {
  const std::vector<Vec3d> points{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
  run(cloud_of(points), {PassThrough{"z", 5}});
  next_request();
  const std::vector<Step> steps{PassThrough{"x", 0, 2}};
  const Cloud other = upload(cloud_of(points, driver_layouts()[0]));
  EXPECT_THAT(download(filter(executor(), other, steps).cloud).positions(),
              testing::ElementsAre(points[0]));
  EXPECT_FALSE(last_run_.graph_miss);
}

TEST_P(ExecutorTest, ReadsAndWritesSharedMemoryAtAnyOffset) {
  const Block pages = Device::cpu()->allocate(Memory::kDevice, 8192);
  const std::span<std::byte> host = pages.bytes();
  for (size_t i = 0; i < host.size(); ++i) host[i] = static_cast<std::byte>(i < 4096 ? i % 251 : 0);
  const Block shared = device().share(host);

  const std::byte* copy = executor().upload(host.subspan(3, 1001));
  executor().copy_out(copy, Count(1001), 1, shared.bytes().subspan(4097, 1001));
  executor().copy_out(copy, Count(1001), 1, shared.bytes().subspan(6000, 1000));
  executor().finish();
  EXPECT_TRUE(std::ranges::equal(host.subspan(4097, 1001), host.subspan(3, 1001)));
  EXPECT_THAT(std::vector(host.begin() + 5098, host.end()), testing::Each(std::byte{0}))
      << "a copy that does not fit must write nothing";
}

// Sizes on both sides of the one at which a GPU changes from a kernel to its copy engine.
TEST_P(ExecutorTest, EachUploadReadsWhatSharedMemoryHoldsNow) {
  constexpr size_t kHalf = size_t{5} << 20;
  const Block pages = Device::cpu()->allocate(Memory::kDevice, 2 * kHalf);
  const std::span<std::byte> host = pages.bytes();
  const Block shared = device().share(host);
  std::mt19937 random(3);
  for (const size_t size : {1UL, 17UL, 17UL, 4099UL, 4099UL, 2'000'003UL, 2'000'003UL, kHalf}) {
    const std::span<std::byte> input = host.first(size);
    std::ranges::generate(input, [&] { return static_cast<std::byte>(random()); });
    executor().copy_out(executor().upload(input), Count(size), 1, shared.bytes().subspan(kHalf));
    executor().finish();
    EXPECT_TRUE(std::ranges::equal(input, host.subspan(kHalf, size))) << size;
  }
}

TEST_P(ExecutorTest, AnUploadAfterAnOperationIsNotOverwrittenByItsScratch) {
  std::mt19937 random(2);
  const HostCloud cloud = cloud_of(clumpy_points(random, 5000));
  const std::vector<Step> steps{VoxelGrid{0.5}};
  filter(executor(), upload(cloud), steps);
  EXPECT_EQ(download(upload(cloud)).bytes, cloud.bytes);
}

}  // namespace
}  // namespace pointserve::gpu
