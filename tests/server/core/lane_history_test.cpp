#include "server/core/lane_history.hpp"

#include <gmock/gmock.h>

#include <thread>

namespace pointserve::server {
namespace {

using testing::ElementsAre;
using testing::Pair;

Clock::time_point at(int second) {
  return Clock::time_point(std::chrono::seconds(second));
}

std::vector<std::pair<std::uint64_t, double>> beside(const LaneHistory& history, int from, int to) {
  std::vector<std::pair<std::uint64_t, double>> found;
  for (const auto& [frame, time] : history.beside(1, at(from), at(to))) {
    found.emplace_back(frame.request_id, time.count());
  }
  return found;
}

TEST(LaneHistory, GivesTheLongestOverlapsOfOtherFramesEvenIfTheyStillRun) {
  LaneHistory history(3);
  const auto run = [&](std::size_t lane, std::uint64_t id, int from, int to) {
    history.begin(lane, {id}, at(from));
    history.end(lane, at(to));
  };
  run(0, 2, 0, 10);
  run(0, 3, 10, 25);
  run(0, 1, 25, 60);
  run(1, 4, 5, 21);
  run(1, 5, 30, 33);
  run(1, 6, 40, 42);
  run(1, 7, 61, 99);
  history.begin(2, {8}, at(50));
  EXPECT_THAT(beside(history, 20, 60),
              ElementsAre(Pair(8, 10), Pair(3, 5), Pair(5, 3), Pair(6, 2)));
}

TEST(LaneHistory, ForgetsTheOldestAndMayBeReadWhileLanesWrite) {
  LaneHistory history(2);
  std::vector<std::jthread> lanes;
  for (const std::size_t lane : {0, 1}) {
    lanes.emplace_back([&history, lane] {
      for (int i = 0; i < 1000; ++i) {
        history.begin(lane, {2, "filter", std::string(i % 100, 'c')}, at(i));
        EXPECT_THAT(beside(history, i, i + 1), testing::Contains(Pair(2, 1)));
        history.end(lane, at(i + 1));
      }
    });
  }
  lanes.clear();
  EXPECT_THAT(beside(history, 0, 500), testing::IsEmpty());
}

}  // namespace
}  // namespace pointserve::server
