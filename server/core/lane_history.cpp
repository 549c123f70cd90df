#include "server/core/lane_history.hpp"

#include <algorithm>

namespace pointserve::server {

void LaneHistory::begin(std::size_t lane, const FrameLabel& frame, Clock::time_point now) {
  Lane& history = lanes_[lane];
  const std::scoped_lock lock(history.mutex);
  ++history.count;
  Use& use = history.ring[history.slot(0)];
  use.frame = frame;  // Into the old name's storage, so that a warm lane allocates nothing.
  use.began = now;
  use.ended = kNever;
}

void LaneHistory::end(std::size_t lane, Clock::time_point now) {
  Lane& history = lanes_[lane];
  const std::scoped_lock lock(history.mutex);
  history.ring[history.slot(0)].ended = now;
}

std::vector<LaneHistory::Overlap> LaneHistory::beside(std::uint64_t request_id,
                                                      Clock::time_point from,
                                                      Clock::time_point to) const {
  std::vector<Overlap> longest;
  for (const Lane& history : lanes_) {
    const std::scoped_lock lock(history.mutex);
    for (std::size_t age = 0; age < std::min(history.count, kFramesPerLane); ++age) {
      const Use& use = history.ring[history.slot(age)];
      if (use.ended <= from) break;
      const Seconds time = std::min(use.ended, to) - std::max(use.began, from);
      if (time <= Seconds() || use.frame.request_id == request_id) continue;
      if (longest.size() == kMostOverlaps) {
        if (time <= longest.back().time) continue;
        longest.pop_back();
      }
      longest.insert(std::ranges::upper_bound(longest, time, std::greater(), &Overlap::time),
                     {use.frame, time});
    }
  }
  return longest;
}

}  // namespace pointserve::server
