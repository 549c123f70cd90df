#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "server/config.hpp"
#include "server/core/clock.hpp"
#include "server/core/error.hpp"

namespace pointserve::server {

// Why a server that is stopping takes no more work.
const Error& shutting_down();

// Work that needs a lane. It gets either run() and then finish(), or dismiss(), with no lock held.
class Job {
 public:
  virtual ~Job() = default;

  virtual void run(std::size_t lane) noexcept = 0;
  // What can wait until the lane is free again, such as replying.
  virtual void finish() noexcept = 0;
  virtual void dismiss(const Error& reason) noexcept = 0;

  bool high_priority = true;
  // The memory that it holds while it waits.
  std::uint64_t bytes = 0;
  // When it is no longer worth starting.
  Clock::time_point deadline = kNever;
};

// Admits jobs and gives each a lane to itself: high priority first, and otherwise in order of
// arrival. Thread-safe.
class Scheduler {
 public:
  // Once this many jobs have gone ahead while none of low priority ran, one of those has its turn.
  static constexpr std::size_t kMostOvertakers = 64;

  // A job and the lane that is held for it. It must be passed to run() or hand_over().
  struct Turn {
    std::shared_ptr<Job> job;
    std::size_t lane;
  };

  struct Load {
    std::size_t busy_lanes;
    std::size_t queued;
  };

  Scheduler(std::size_t lanes, const QueueLimits& limits);
  ~Scheduler();

  // The job's turn, if it can start at once. Otherwise the job is queued, to be run on one of the
  // scheduler's threads, or it is dismissed because the queue is full.
  [[nodiscard]] std::optional<Turn> admit(const std::shared_ptr<Job>& job);
  // Takes the turn on this thread, which spares waking another.
  void run(const Turn& turn);
  void hand_over(Turn turn);
  // Waits for that very lane, ahead of the queue, and calls `work` while holding it. For one
  // thread at a time.
  void with_lane(std::size_t lane, const std::function<void()>& work);

  // Dismisses the job if it is still queued.
  void withdraw(const std::weak_ptr<Job>& job, const Error& reason);
  void dismiss_overdue(Clock::time_point now);
  // Dismisses all later jobs. The first reason given stands.
  void refuse_new(const Error& reason);
  // The same, and dismisses the queued ones too.
  void close(const Error& reason);
  void wait_until_idle();

  Load load() const;

 private:
  struct Queue {
    std::deque<std::shared_ptr<Job>> jobs;
    std::uint64_t bytes = 0;
  };

  std::optional<Error> refusal(const Queue& queue, const Job& job) const;
  bool has_lane_for(const Job& job) const;
  Turn start(std::shared_ptr<Job> job);
  void release(std::size_t lane, const Job* job = nullptr);
  void dismiss_if(const std::function<bool(const Job&)>& unwanted, const Error& reason);
  void work(const std::stop_token& stop);

  const std::size_t lanes_;
  const QueueLimits limits_;

  mutable std::mutex mutex_;
  // A stack: the lane used last has the warmest caches and graphs.
  std::vector<std::size_t> free_lanes_;
  Queue high_;
  Queue low_;
  std::size_t low_running_ = 0;
  std::size_t overtakers_ = 0;
  std::deque<Turn> ready_;
  std::optional<Error> closed_;
  std::optional<std::size_t> claimed_;  // The busy lane that with_lane() waits for.
  std::condition_variable claim_met_;
  std::condition_variable_any turn_ready_;
  std::condition_variable idle_;
  std::vector<std::jthread> workers_;
};

}  // namespace pointserve::server
