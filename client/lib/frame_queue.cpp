#include "client/lib/frame_queue.hpp"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

namespace pointserve::client {
namespace {

void set_error(v1::StreamResponse& reply, const Error& error) {
  reply.mutable_error()->set_code(static_cast<int>(error.code()));
  reply.mutable_error()->set_message(error.what());
}

}  // namespace

FrameQueue::FrameQueue(const StreamOptions& options, Clock::duration timeout)
    : options_(options), timeout_(timeout) {
  if (options.window == 0) throw Error(Code::kInvalidArgument, "window must be at least 1");
  if (options.max_age && *options.max_age <= Clock::duration::zero()) {
    throw Error(Code::kInvalidArgument, "max_age must be above zero; leave it unset for no limit");
  }
}

bool FrameQueue::full() const {
  return !may_skip() && !has_room();
}

std::uint64_t FrameQueue::push(v1::Frame frame, Attachments attachments, Clock::time_point now) {
  expire(now);
  if (may_skip() && !has_room()) reply_to_oldest_waiting().set_skipped(v1::SKIP_REASON_SUPERSEDED);

  v1::StreamRequest request;
  request.set_sequence(pushed_);
  request.set_newest_only(options_.newest_only);
  *request.mutable_frame() = std::move(frame);
  waiting_.push_back({std::move(request), std::move(attachments), now});
  return pushed_++;
}

std::optional<wire::Rope> FrameQueue::take_request(Clock::time_point now) {
  expire(now);
  while (!waiting_.empty() && sent_.size() < options_.window) {
    Waiting& next = waiting_.front();
    if (options_.max_age) {
      // The clocks of the two ends need not agree, so the server is told the time that is left.
      const std::chrono::nanoseconds left = longest_wait() - (now - next.pushed_at);
      *next.request.mutable_max_age() =
          google::protobuf::util::TimeUtil::NanosecondsToDuration(left.count());
    }
    try {
      wire::Rope request = serialise(next.request, next.attachments);
      sent_.push_back({next.request.sequence(), next.pushed_at});
      waiting_.pop_front();
      return request;
    } catch (const Error& error) {
      set_error(reply_to_oldest_waiting(), error);
    }
  }
  return {};
}

bool FrameQueue::answer(v1::StreamResponse reply) {
  if (sent_.empty() || sent_.front().sequence != reply.sequence()) return false;
  replies_.emplace(sent_.front().sequence, std::move(reply));
  sent_.pop_front();
  return true;
}

void FrameQueue::fail_sent(const Error& error) {
  for (const Sent& frame : sent_) set_error(reply_to(frame.sequence), error);
  sent_.clear();
}

void FrameQueue::fail_waiting(const Error& error) {
  while (!waiting_.empty()) set_error(reply_to_oldest_waiting(), error);
}

void FrameQueue::expire(Clock::time_point now) {
  while (!waiting_.empty() && now - waiting_.front().pushed_at >= longest_wait()) {
    v1::StreamResponse& reply = reply_to_oldest_waiting();
    if (longest_wait() == options_.max_age) {
      reply.set_skipped(v1::SKIP_REASON_TOO_OLD);
    } else {
      set_error(reply, {Code::kDeadlineExceeded,
                        "the frame could not be sent within the timeout; is the server running?"});
    }
  }
}

bool FrameQueue::overdue(Clock::time_point now) const {
  return !sent_.empty() && now - sent_.front().pushed_at >= timeout_;
}

Clock::time_point FrameQueue::next_expiry(Clock::time_point now) const {
  const bool awaits_reply = !sent_.empty() && !overdue(now);
  const Clock::time_point next = (awaits_reply ? sent_.front().pushed_at : now) + timeout_;
  return waiting_.empty() ? next : std::min(next, waiting_.front().pushed_at + longest_wait());
}

std::optional<v1::StreamResponse> FrameQueue::take_reply() {
  auto node = replies_.extract(taken_);
  if (node.empty()) return {};
  ++taken_;
  return std::move(node.mapped());
}

Clock::duration FrameQueue::longest_wait() const {
  return std::min(options_.max_age.value_or(timeout_), timeout_);
}

v1::StreamResponse& FrameQueue::reply_to(std::uint64_t sequence) {
  v1::StreamResponse& reply = replies_[sequence];
  reply.set_sequence(sequence);
  return reply;
}

v1::StreamResponse& FrameQueue::reply_to_oldest_waiting() {
  const std::uint64_t sequence = waiting_.front().request.sequence();
  waiting_.pop_front();
  return reply_to(sequence);
}

}  // namespace pointserve::client
