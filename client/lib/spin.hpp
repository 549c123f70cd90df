#pragma once

#include <grpcpp/completion_queue.h>

#include <chrono>

namespace pointserve::client {

// A scan's round trip is about a millisecond, of which waking a sleeping thread would be a fifth.
inline constexpr std::chrono::milliseconds kWorthSpinning{2};

// Polls without sleeping. Returns false if nothing has happened by `until`.
inline bool spin_for_event(grpc::CompletionQueue& queue,
                           std::chrono::steady_clock::time_point until, void** tag, bool* ok) {
  while (std::chrono::steady_clock::now() < until) {
    if (queue.AsyncNext(tag, ok, gpr_time_0(GPR_CLOCK_MONOTONIC)) ==
        grpc::CompletionQueue::GOT_EVENT)
      return true;
  }
  return false;
}

}  // namespace pointserve::client
