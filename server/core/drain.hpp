#pragma once

#include <atomic>
#include <stop_token>

namespace pointserve::server {

// Counts the calls that a server has accepted, so that it can see them out before it exits.
// Thread-safe.
class Drain {
 public:
  // One call, until its last reply is written. Calls that come once the drain has begun do not
  // count, or a steady flow of them would keep the server for ever.
  class Hold {
   public:
    explicit Hold(Drain& drain) : open_(drain.begun_.stop_requested() ? nullptr : &drain.open_) {
      if (open_ != nullptr) ++*open_;
    }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() {
      if (open_ != nullptr) --*open_;
    }

   private:
    std::atomic<std::size_t>* open_;
  };

  void begin() { begun_.request_stop(); }
  // For calls that would not end by themselves.
  std::stop_token begun() const { return begun_.get_token(); }
  std::size_t open_calls() const { return open_; }

 private:
  std::stop_source begun_;
  std::atomic<std::size_t> open_ = 0;
};

}  // namespace pointserve::server
