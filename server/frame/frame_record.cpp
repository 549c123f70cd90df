#include "server/frame/frame_record.hpp"

#include <google/protobuf/util/time_util.h>

#include "server/backend.hpp"
#include "server/log.hpp"

namespace pointserve::server {
namespace {

double milliseconds(Seconds time) {
  return time.count() * 1e3;
}

google::protobuf::Timestamp ago(Clock::duration age) {
  const std::chrono::nanoseconds time = (std::chrono::system_clock::now() - age).time_since_epoch();
  return google::protobuf::util::TimeUtil::NanosecondsToTimestamp(time.count());
}

}  // namespace

FrameRecord::FrameRecord(Backend& backend, const FrameRequest& request, Clock::time_point arrival)
    : backend_(backend),
      label_{backend.next_request_id(), operation_label(request.frame), request.caller.name},
      arrival_(arrival) {}

void FrameRecord::was_admitted(std::uint64_t input_bytes) {
  input_bytes_ = input_bytes;
  admitted_ = Clock::now();
}

void FrameRecord::took(std::size_t lane) {
  started_ = Clock::now();
  backend_.lane_history.begin(lane, label_, *started_);
}

void FrameRecord::left(std::size_t lane, const std::optional<FrameCost>& cost) {
  backend_.lane_history.end(lane, Clock::now());
  cost_ = cost;
}

void FrameRecord::answered(v1::FrameResult& result) const {
  v1::Execution& execution = *result.mutable_execution();
  execution.set_device(backend_.device_name);
  execution.set_instance_id(backend_.instance_id);
  execution.set_request_id(label_.request_id);
  for (const v1::OperationResult& operation : result.results()) {
    const auto code = static_cast<Code>(operation.outcome().code());
    if (code != Code::kOk) note_failure(code, operation.outcome().message());
  }
  if (!cost_) return;

  const Clock::time_point now = Clock::now();
  const Stages spent = stages(now);
  *execution.mutable_timing() = timing(spent);
  backend_.metrics.record(label_.operation, spent, *cost_);
  backend_.metrics.record(result);
  keep_if_slow(spent, now);
  log::write(log::Level::kDebug, "answered",
             {{"request_id", label_.request_id},
              {"operation", label_.operation},
              {"client", label_.client},
              {"total_ms", milliseconds(now - arrival_)}});
}

void FrameRecord::failed(const Error& error) const {
  // It is no failure of the server's if a client withdraws a frame, or sends a newer one.
  if (error.code() != Code::kCancelled && error.code() != Code::kAborted) {
    note_failure(error.code(), error.what());
  }
  const Clock::time_point now = Clock::now();
  if (admitted_) keep_if_slow(stages(now), now);
}

// The server's clock runs from the bytes being in staged or shared memory, and while queued.
// Shared bytes are there on arrival, so for them decoding and checking count too.
Stages FrameRecord::stages(Clock::time_point now) const {
  const Seconds queue = started_.value_or(now) - admitted_.value_or(arrival_);
  if (!cost_) return {.queue = queue};
  return {.gather = cost_->gathered ? Seconds(*cost_->gathered - arrival_) - queue : Seconds(),
          .queue = queue,
          .upload = cost_->upload,
          .compute = cost_->compute,
          .reply = now - cost_->finished};
}

v1::Timing FrameRecord::timing(const Stages& stages) const {
  v1::Timing timing;
  if (cost_) timing.set_server_ms(milliseconds(cost_->finished - arrival_ - stages.gather));
  timing.set_gather_ms(milliseconds(stages.gather));
  timing.set_queue_ms(milliseconds(stages.queue));
  timing.set_upload_ms(milliseconds(stages.upload));
  timing.set_compute_ms(milliseconds(stages.compute));
  return timing;
}

void FrameRecord::keep_if_slow(const Stages& stages, Clock::time_point now) const {
  const double total_ms = milliseconds(now - arrival_);
  if (!backend_.slow_requests.would_keep(total_ms, now)) return;
  const auto name = [](const FrameLabel& frame, auto& message) {
    message.set_request_id(frame.request_id);
    message.set_operation(std::string(frame.operation));
    message.set_client(frame.client);
  };
  v1::SlowRequest slow;
  name(label_, slow);
  *slow.mutable_arrived() = ago(now - arrival_);
  slow.set_input_bytes(input_bytes_);
  slow.set_total_ms(total_ms);
  *slow.mutable_timing() = timing(stages);
  slow.set_reply_ms(milliseconds(stages.reply));
  if (cost_) {
    slow.set_graph_misses(cost_->graph_misses);
    slow.set_reruns(cost_->reruns);
    slow.set_used_reserve(cost_->used_reserve);
  }
  for (const auto& [frame, time] : backend_.lane_history.beside(label_.request_id, arrival_, now)) {
    v1::Overlap& overlap = *slow.add_beside();
    name(frame, overlap);
    overlap.set_overlap_ms(milliseconds(time));
  }
  backend_.slow_requests.add(std::move(slow), now);
}

void FrameRecord::note_failure(Code code, std::string_view message) const {
  backend_.metrics.record_failure(code);
  static log::Throttle throttle;
  throttle.write(code == Code::kInternal ? log::Level::kError : log::Level::kWarning,
                 "a request failed",
                 {{"request_id", label_.request_id},
                  {"operation", label_.operation},
                  {"client", label_.client},
                  {"code", code_label(code)},
                  {"error", message}});
}

}  // namespace pointserve::server
