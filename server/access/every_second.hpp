#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace pointserve::server {

// Returns once a stop is requested.
template <class Work>
void every_second(const std::stop_token& stop, Work work) {
  std::mutex own;
  std::unique_lock lock(own);
  std::condition_variable_any sleep;
  const auto stopped = [&] { return stop.stop_requested(); };
  while (!sleep.wait_for(lock, stop, std::chrono::seconds(1), stopped)) work();
}

}  // namespace pointserve::server
