#include "server/core/scheduler.hpp"

#include <fmt/core.h>

namespace pointserve::server {
namespace {

const Error& overdue() {
  static const Error error(Code::kDeadlineExceeded, "the deadline passed before a lane was free");
  return error;
}

}  // namespace

const Error& shutting_down() {
  static const Error error(Code::kUnavailable, "the server is shutting down");
  return error;
}

Scheduler::Scheduler(std::size_t lanes, const QueueLimits& limits)
    : lanes_(lanes), limits_(limits) {
  for (std::size_t lane = lanes; lane-- > 0;) free_lanes_.push_back(lane);
  while (workers_.size() < lanes) {
    workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

Scheduler::~Scheduler() {
  close(shutting_down());
  wait_until_idle();
}

std::optional<Scheduler::Turn> Scheduler::admit(const std::shared_ptr<Job>& job) {
  std::unique_lock lock(mutex_);
  // Nothing is overtaken: a job is queued only while there is no lane for it.
  if (!closed_ && has_lane_for(*job)) return start(job);

  Queue& queue = job->high_priority ? high_ : low_;
  if (const std::optional<Error> reason = refusal(queue, *job)) {
    lock.unlock();
    job->dismiss(*reason);
  } else {
    queue.jobs.push_back(job);
    queue.bytes += job->bytes;
  }
  return std::nullopt;
}

void Scheduler::run(const Turn& turn) {
  const bool in_time = Clock::now() <= turn.job->deadline;
  if (in_time) turn.job->run(turn.lane);
  release(turn.lane, turn.job.get());
  in_time ? turn.job->finish() : turn.job->dismiss(overdue());
}

void Scheduler::hand_over(Turn turn) {
  {
    const std::scoped_lock lock(mutex_);
    ready_.push_back(std::move(turn));
  }
  turn_ready_.notify_one();
}

void Scheduler::with_lane(std::size_t lane, const std::function<void()>& work) {
  {
    std::unique_lock lock(mutex_);
    if (std::erase(free_lanes_, lane) == 0) claimed_ = lane;
    claim_met_.wait(lock, [this] { return !claimed_; });
  }
  try {
    work();
  } catch (...) {
    release(lane);
    throw;
  }
  release(lane);
}

void Scheduler::withdraw(const std::weak_ptr<Job>& job, const Error& reason) {
  if (const std::shared_ptr<Job> wanted = job.lock()) {
    dismiss_if([&](const Job& queued) { return &queued == wanted.get(); }, reason);
  }
}

void Scheduler::dismiss_overdue(Clock::time_point now) {
  dismiss_if([now](const Job& job) { return job.deadline < now; }, overdue());
}

void Scheduler::refuse_new(const Error& reason) {
  const std::scoped_lock lock(mutex_);
  if (!closed_) closed_ = reason;
}

void Scheduler::close(const Error& reason) {
  refuse_new(reason);
  dismiss_if([](const Job&) { return true; }, reason);
}

void Scheduler::wait_until_idle() {
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [this] { return free_lanes_.size() == lanes_; });
}

Scheduler::Load Scheduler::load() const {
  const std::scoped_lock lock(mutex_);
  return {lanes_ - free_lanes_.size(), high_.jobs.size() + low_.jobs.size()};
}

std::optional<Error> Scheduler::refusal(const Queue& queue, const Job& job) const {
  const auto full = [](const Limit& limit, const char* unit) {
    return Error(Code::kResourceExhausted,
                 fmt::format("the server is busy, and its queue holds at most {} {}; try again, "
                             "send less, or raise {}",
                             limit.value, unit, limit.flag));
  };
  if (closed_) return closed_;
  if (queue.jobs.size() >= limits_.requests.value) return full(limits_.requests, "requests");
  if (job.bytes > limits_.bytes.value - queue.bytes) return full(limits_.bytes, "bytes");
  return std::nullopt;
}

bool Scheduler::has_lane_for(const Job& job) const {
  const std::size_t kept_free = job.high_priority || lanes_ == 1 ? 0 : 1;
  return free_lanes_.size() > kept_free;
}

Scheduler::Turn Scheduler::start(std::shared_ptr<Job> job) {
  if (!job->high_priority) ++low_running_;
  overtakers_ = low_running_ == 0 && !low_.jobs.empty() ? overtakers_ + 1 : 0;
  Turn turn{std::move(job), free_lanes_.back()};
  free_lanes_.pop_back();
  return turn;
}

void Scheduler::release(std::size_t lane, const Job* job) {
  const std::scoped_lock lock(mutex_);
  if (job != nullptr && !job->high_priority) --low_running_;
  if (claimed_ == lane) {
    claimed_.reset();
    return claim_met_.notify_one();
  }
  free_lanes_.push_back(lane);
  const bool low_is_starved = overtakers_ >= kMostOvertakers && !low_.jobs.empty();
  Queue& queue = low_is_starved || high_.jobs.empty() ? low_ : high_;
  if (low_is_starved || (!queue.jobs.empty() && has_lane_for(*queue.jobs.front()))) {
    queue.bytes -= queue.jobs.front()->bytes;
    ready_.push_back(start(std::move(queue.jobs.front())));
    queue.jobs.pop_front();
    turn_ready_.notify_one();
  }
  if (free_lanes_.size() == lanes_) idle_.notify_all();
}

void Scheduler::dismiss_if(const std::function<bool(const Job&)>& unwanted, const Error& reason) {
  std::vector<std::shared_ptr<Job>> dismissed;
  {
    const std::scoped_lock lock(mutex_);
    for (Queue* queue : {&high_, &low_}) {
      std::erase_if(queue->jobs, [&](const std::shared_ptr<Job>& job) {
        if (!unwanted(*job)) return false;
        queue->bytes -= job->bytes;
        dismissed.push_back(job);
        return true;
      });
    }
  }
  for (const std::shared_ptr<Job>& job : dismissed) job->dismiss(reason);
}

void Scheduler::work(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (!turn_ready_.wait(lock, stop, [this] { return !ready_.empty(); })) return;
    const Turn turn = std::move(ready_.front());
    ready_.pop_front();
    lock.unlock();
    run(turn);
  }
}

}  // namespace pointserve::server
