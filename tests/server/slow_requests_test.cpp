#include "server/slow_requests.hpp"

#include <gmock/gmock.h>

#include <random>

namespace pointserve::server {
namespace {

using namespace std::chrono_literals;

TEST(SlowRequests, ListsWhatSortingEveryRecentFrameWouldAndTurnsMostAwayUnlocked) {
  SlowRequests slow;
  std::vector<std::pair<Clock::time_point, double>> all;
  std::mt19937 random(1);
  v1::ListSlowRequestsRequest request;
  request.set_limit(UINT32_MAX);
  std::size_t added = 0;
  for (Clock::time_point now(1h); now < Clock::time_point(1h + 25min); now += 20ms) {
    const double total_ms = std::exponential_distribution()(random);
    all.emplace_back(now, total_ms);
    if (slow.would_keep(total_ms, now)) {
      v1::SlowRequest frame;
      frame.set_total_ms(total_ms);
      slow.add(frame, now);
      ++added;
    }
    if (all.size() % 4999 != 0) continue;

    std::vector<double> expected;
    const auto oldest = std::chrono::floor<std::chrono::minutes>(now) - 9min;
    for (const auto& [time, ms] : all) {
      if (time >= oldest) expected.push_back(ms);
    }
    std::ranges::sort(expected, std::greater());
    expected.resize(SlowRequests::kKept);
    std::vector<double> listed;
    const v1::ListSlowRequestsResponse response = slow.list(request, now);
    for (const v1::SlowRequest& frame : response.requests()) listed.push_back(frame.total_ms());
    EXPECT_EQ(listed, expected);
  }
  EXPECT_LT(added, all.size() / 10);
  EXPECT_EQ(slow.list({}, all.back().first).requests_size(), 10);
  EXPECT_EQ(slow.list({}, all.back().first + 10min).requests_size(), 0);
}

}  // namespace
}  // namespace pointserve::server
