#include "server/tracking/trackers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "server/core/error.hpp"
#include "server/tracking/tracker.hpp"

namespace pointserve::server {
namespace {

using namespace std::chrono_literals;

// An earlier frame of the same priority has a lane before this one does. One of lower priority may
// be waiting for the very lane that this one holds.
constexpr auto kWaitForLane = 1s;
// Two frames that name two trackers in opposite orders can each be waiting for the other.
constexpr auto kWaitForWork = 30s;

}  // namespace

Trackers::Turn::Turn(Trackers& trackers, const Key& key, const void* frame) : trackers_(trackers) {
  const std::scoped_lock lock(trackers_.mutex_);
  slot_ = trackers_.slots_.try_emplace(key).first;
  std::list<Ticket>& queue = slot_->second.queue;
  if (std::ranges::count(queue, frame, &Ticket::frame) > 0) {
    throw invalid(fmt::format("the frame names tracker '{}' twice; send two frames", key.name));
  }
  ticket_ = queue.insert(queue.end(), {frame});
}

Trackers::Turn::~Turn() {
  const std::scoped_lock lock(trackers_.mutex_);
  Slot& slot = slot_->second;
  slot.queue.erase(ticket_);
  slot.last_use = Clock::now();
  if (slot.queue.empty() && !slot.tracker) trackers_.slots_.erase(slot_);
  trackers_.turn_ended_.notify_all();
}

void Trackers::Turn::wait() {
  std::unique_lock lock(trackers_.mutex_);
  std::list<Ticket>& queue = slot_->second.queue;
  ticket_->has_lane = true;
  const auto is_first = [&] { return ticket_ == queue.begin(); };
  if (trackers_.turn_ended_.wait_for(lock, kWaitForLane, is_first)) return;
  const bool all_running = std::all_of(queue.begin(), ticket_, std::mem_fn(&Ticket::has_lane));
  if (all_running && trackers_.turn_ended_.wait_for(lock, kWaitForWork, is_first)) return;
  throw Error(Code::kAborted,
              fmt::format("an earlier frame of tracker '{}' has not run, so this one was not used; "
                          "give all of its frames one priority",
                          slot_->first.name));
}

std::shared_ptr<Tracker> Trackers::Turn::find(std::uint64_t epoch) const {
  const std::scoped_lock lock(trackers_.mutex_);
  const auto& [key, slot] = *slot_;
  if (!slot.tracker) {
    throw Error(Code::kNotFound,
                fmt::format("there is no tracker '{}': it was never started, was released, lay "
                            "unused for {} s (--resident-timeout), or is from before a restart; "
                            "set start, with the last pose as its guess",
                            key.name, trackers_.idle_timeout_.count()));
  }
  if (slot.tracker->epoch != epoch) {
    throw Error(Code::kFailedPrecondition,
                fmt::format("tracker '{}' was started under another epoch, so its poses are in "
                            "another frame of reference; start one with a name of your own",
                            key.name));
  }
  return slot.tracker;
}

void Trackers::Turn::replace(std::shared_ptr<Tracker> tracker) {
  const std::scoped_lock lock(trackers_.mutex_);
  slot_->second.tracker = std::move(tracker);
}

void Trackers::release(const Key& key, std::uint64_t epoch) {
  const std::scoped_lock lock(mutex_);
  const auto found = slots_.find(key);
  if (found == slots_.end()) return;
  Slot& slot = found->second;
  if (slot.tracker && slot.tracker->epoch == epoch) slot.tracker.reset();
  if (!slot.tracker && slot.queue.empty()) slots_.erase(found);
}

void Trackers::release_idle(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(slots_, [&](const auto& entry) {
    return entry.second.queue.empty() && now - entry.second.last_use > idle_timeout_;
  });
}

std::size_t Trackers::count() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count_if(slots_,
                               [](const auto& entry) { return entry.second.tracker != nullptr; });
}

}  // namespace pointserve::server
