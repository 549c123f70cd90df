#include "server/slow_requests.hpp"

#include <algorithm>

namespace pointserve::server {
namespace {

constexpr std::size_t kDefaultLimit = 10;

// Keeps `slowest` in order, and no longer than `limit`.
void rank(v1::SlowRequest request, std::size_t limit, std::vector<v1::SlowRequest>& slowest) {
  const auto place = std::ranges::upper_bound(slowest, request.total_ms(), std::greater(),
                                              &v1::SlowRequest::total_ms);
  slowest.insert(place, std::move(request));
  if (slowest.size() > limit) slowest.pop_back();
}

}  // namespace

void SlowRequests::add(v1::SlowRequest request, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  rank(std::move(request), kKept, minutes_[minute_of(now)]);
  const auto& [latest, slowest] = *minutes_.rbegin();
  bar_ms_ = slowest.size() < kKept ? 0 : slowest.back().total_ms();
  latest_minute_ = latest;
  minutes_.erase(minutes_.begin(), minutes_.upper_bound(latest - kWindow));
}

v1::ListSlowRequestsResponse SlowRequests::list(const v1::ListSlowRequestsRequest& request,
                                                Clock::time_point now) const {
  const std::size_t limit =
      request.has_limit() ? std::min<std::size_t>(request.limit(), kKept) : kDefaultLimit;
  std::vector<v1::SlowRequest> slowest;
  const std::scoped_lock lock(mutex_);
  for (const auto& [minute, requests] : minutes_) {
    if (minute <= minute_of(now) - kWindow) continue;
    for (const v1::SlowRequest& slow : requests) {
      if (slowest.size() == limit && (limit == 0 || slow.total_ms() <= slowest.back().total_ms()))
        break;
      rank(slow, limit, slowest);
    }
  }
  v1::ListSlowRequestsResponse response;
  response.set_window_seconds(Seconds(kWindow).count());
  for (v1::SlowRequest& slow : slowest) *response.add_requests() = std::move(slow);
  return response;
}

}  // namespace pointserve::server
