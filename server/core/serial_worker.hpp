#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace pointserve::server {

// A thread for rare, slow tasks, which it does one at a time and in order. Thread-safe.
class SerialWorker {
 public:
  static constexpr std::size_t kMaxWaiting = 16;

  // The task must not throw. Throws RESOURCE_EXHAUSTED if too many are waiting.
  void post(std::function<void()> task);

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> tasks_;
  // Last, so that it finishes the tasks before the rest goes.
  std::jthread thread_{[this](const std::stop_token& stop) { work(stop); }};
};

}  // namespace pointserve::server
