#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "server/core/clock.hpp"

namespace pointserve::server {

// A frame, as the log and the slow requests name it.
struct FrameLabel {
  std::uint64_t request_id = 0;
  std::string_view operation;  // Text that lasts as long as the program.
  std::string client;
};

// The last frames that held each lane, and when. Thread-safe, and lanes do not contend.
class LaneHistory {
 public:
  static constexpr std::size_t kFramesPerLane = 256;
  static constexpr std::size_t kMostOverlaps = 4;

  struct Overlap {
    FrameLabel frame;
    Seconds time;
  };

  explicit LaneHistory(std::size_t lanes) : lanes_(lanes) {}

  // For the lane's holder.
  void begin(std::size_t lane, const FrameLabel& frame, Clock::time_point now);
  void end(std::size_t lane, Clock::time_point now);

  // The other frames that held a lane for the longest between those times, the longest first.
  std::vector<Overlap> beside(std::uint64_t request_id, Clock::time_point from,
                              Clock::time_point to) const;

 private:
  struct Use {
    FrameLabel frame;
    Clock::time_point began;
    Clock::time_point ended;
  };

  struct Lane {
    mutable std::mutex mutex;
    std::size_t count = 0;
    std::array<Use, kFramesPerLane> ring;

    // The index of the use that came `age` before the latest.
    std::size_t slot(std::size_t age) const { return (count - 1 - age) % kFramesPerLane; }
  };

  std::vector<Lane> lanes_;
};

}  // namespace pointserve::server
