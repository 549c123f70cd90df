#pragma once

#include <deque>
#include <map>
#include <optional>

#include "client/lib/stream.hpp"

namespace pointserve::client {

// A stream's frames from send() to their replies: which to send, which to skip, and in what order
// to report them. It knows nothing of gRPC, threads or the real clock.
class FrameQueue {
 public:
  FrameQueue(const StreamOptions& options, Clock::duration timeout);

  // Whether the sender should wait before it pushes.
  bool full() const;
  std::uint64_t push(v1::Frame frame, Attachments attachments, Clock::time_point now);

  // The next request for the wire, if there is one and the window has room for it.
  std::optional<wire::Rope> take_request(Clock::time_point now);
  // False if the reply is not that of the oldest frame on the wire.
  bool answer(v1::StreamResponse reply);

  void fail_sent(const Error& error);
  void fail_waiting(const Error& error);

  // Gives up on the waiting frames that are too old.
  void expire(Clock::time_point now);
  // Whether a frame on the wire has outlived the timeout.
  bool overdue(Clock::time_point now) const;
  // The next time at which expire() or overdue() may find something new.
  Clock::time_point next_expiry(Clock::time_point now) const;

  // The next reply in order, if it is known.
  std::optional<v1::StreamResponse> take_reply();
  std::uint64_t pushed() const { return pushed_; }

 private:
  struct Waiting {
    v1::StreamRequest request;
    Attachments attachments;
    Clock::time_point pushed_at;
  };
  struct Sent {
    std::uint64_t sequence;
    Clock::time_point pushed_at;
  };

  bool may_skip() const { return options_.newest_only || options_.max_age; }
  bool has_room() const { return waiting_.size() < (options_.newest_only ? 1 : options_.window); }
  Clock::duration longest_wait() const;
  v1::StreamResponse& reply_to(std::uint64_t sequence);
  v1::StreamResponse& reply_to_oldest_waiting();

  const StreamOptions options_;
  const Clock::duration timeout_;
  std::deque<Waiting> waiting_;
  std::deque<Sent> sent_;
  std::map<std::uint64_t, v1::StreamResponse> replies_;
  std::uint64_t pushed_ = 0;
  std::uint64_t taken_ = 0;
};

}  // namespace pointserve::client
