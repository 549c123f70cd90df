#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/core/clock.hpp"

namespace pointserve::server {

struct Tracker;

// Trackers by owner and name. Frames run side by side on the lanes, but each tracker's take turns,
// in order of arrival. Thread-safe. It must outlive its turns.
class Trackers {
 public:
  struct Key {
    std::string identity;
    std::string name;

    auto operator<=>(const Key&) const = default;
  };

 private:
  struct Ticket {
    const void* frame;
    bool has_lane = false;
  };

  struct Slot {
    std::shared_ptr<Tracker> tracker;
    std::list<Ticket> queue;
    Clock::time_point last_use;
  };

  using Slots = std::map<Key, Slot>;

 public:
  // A place in one tracker's queue, until it is destroyed.
  class Turn {
   public:
    // `frame` is any address that tells one frame from another.
    Turn(Trackers& trackers, const Key& key, const void* frame);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    // Blocks until the earlier turns are over. Throws ABORTED rather than hold a lane for long.
    void wait();
    // After wait(). Throws unless the tracker exists and has this epoch.
    std::shared_ptr<Tracker> find(std::uint64_t epoch) const;
    // After wait().
    void replace(std::shared_ptr<Tracker> tracker);

   private:
    Trackers& trackers_;
    Slots::iterator slot_;
    std::list<Ticket>::iterator ticket_;
  };

  explicit Trackers(Seconds idle_timeout) : idle_timeout_(idle_timeout) {}

  // Leaves alone a tracker that has since been started under another epoch.
  void release(const Key& key, std::uint64_t epoch);
  void release_idle(Clock::time_point now);
  std::size_t count() const;

 private:
  const Seconds idle_timeout_;
  mutable std::mutex mutex_;
  std::condition_variable turn_ended_;
  Slots slots_;
};

}  // namespace pointserve::server
