#pragma once

#include <chrono>

namespace pointserve::server {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

inline constexpr Clock::time_point kNever = Clock::time_point::max();

// `start + wait`, without overflow however long the wait.
inline Clock::time_point deadline_after(Clock::time_point start, Seconds wait) {
  if (wait > std::chrono::years(1)) return kNever;
  return start + std::chrono::duration_cast<Clock::duration>(wait);
}

}  // namespace pointserve::server
