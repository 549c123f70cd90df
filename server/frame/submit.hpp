#pragma once

#include "server/backend.hpp"
#include "server/frame/frame_plan.hpp"

// The one way in for a frame, whatever carried it.
namespace pointserve::server {

struct Answer {
  explicit Answer(ResidentStore& store) : parcel(store) {}

  // Set if the frame as a whole failed.
  std::optional<Error> error;
  v1::FrameResult result;
  Parcel parcel;
};

// Called exactly once, on any thread, and perhaps before submit() returns. It must not throw.
using Respond = std::function<void(Answer)>;

struct Submission {
  // For Scheduler::withdraw.
  std::weak_ptr<Job> job;
  // If a lane was free. The submitter must pass it on to the scheduler.
  std::optional<Scheduler::Turn> turn;
  // Inline, shared and resident.
  std::uint64_t input_bytes = 0;
};

// Decodes a message from a client, within the server's limit on its size.
wire::Attachments decode_request(const Backend& backend, const wire::Rope& bytes,
                                 google::protobuf::Message& message);

// Checks the frame and admits it. Every failure goes to `respond`.
[[nodiscard]] Submission submit(Backend& backend, FrameRequest request, Clock::time_point arrival,
                                Clock::time_point deadline, Respond respond);

}  // namespace pointserve::server
