#include "server/rpc/stream_call.hpp"

#include <algorithm>

#include "common/wire/byte_buffer.hpp"
#include "common/wire/reader.hpp"
#include "pointserve/v1/stream.pb.h"
#include "server/frame/convert.hpp"

namespace pointserve::server {
namespace {

// Reading also stops once two or more frames in flight hold this much.
constexpr std::uint64_t kWindowBytes = 64 * kMebibyte;
// Notices of skipped frames are tiny, so they do not fill the window. This bounds them.
constexpr std::size_t kMaxUnsentReplies = 1024;

// Encoders write the sequence first, so even a message that does not decode may give it.
std::uint64_t leading_sequence(const wire::Rope& bytes) {
  constexpr std::uint64_t kTag = v1::StreamRequest::kSequenceFieldNumber << 3;
  try {
    wire::Reader in(bytes);
    return in.varint() == kTag ? in.varint() : 0;
  } catch (const wire::Error&) {
    return 0;
  }
}

Clock::time_point deadline_of(const v1::StreamRequest& request, Clock::time_point arrival) {
  if (!request.has_max_age()) return kNever;
  const Seconds age(request.max_age().seconds() + request.max_age().nanos() * 1e-9);
  if (age <= Seconds()) throw invalid("max_age must be above zero; leave it out for no limit");
  return deadline_after(arrival, age);
}

v1::SkipReason skip_reason(const Error& error) {
  if (error.code() == Code::kAborted) return v1::SKIP_REASON_SUPERSEDED;
  if (error.code() == Code::kDeadlineExceeded) return v1::SKIP_REASON_TOO_OLD;
  return v1::SKIP_REASON_UNSPECIFIED;
}

// Frames run side by side, and their replies go out in order. Reading stops while the window is
// full, so a client that does not read its replies is soon unable to send.
class StreamCall final : public grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>,
                         public std::enable_shared_from_this<StreamCall> {
 public:
  StreamCall(Dispatcher& dispatcher, const grpc::CallbackServerContext& context)
      : dispatcher_(dispatcher),
        backend_(dispatcher.backend()),
        context_(context),
        deadline_(server::deadline_of(context)) {}

  void start() {
    on_drain_.emplace(backend_.drain.begun(), [this] {
      const std::scoped_lock lock(mutex_);
      draining_ = true;
      advance();
    });
    const std::scoped_lock lock(mutex_);
    self_ = shared_from_this();
    advance();
  }

 private:
  // One frame, from its arrival until its reply is written.
  struct Slot {
    std::uint64_t bytes = 0;  // Of the request, and then of the reply.
    std::weak_ptr<Job> job;
    std::optional<grpc::ByteBuffer> reply;
    std::optional<Parcel> parcel;
    bool skipped = false;
  };

  void OnReadDone(bool ok) override {
    // With the next read started, another thread can take it while this one runs the frame.
    Submission submission = ok ? accept() : Submission();
    bool abandoned = false;
    {
      const std::scoped_lock lock(mutex_);
      reading_ = false;
      closed_ = !ok;
      abandoned = broken_;
      advance();
    }
    if (abandoned) backend_.scheduler.withdraw(submission.job, cancellation(deadline_));
    dispatcher_.start(std::move(submission));
  }

  void OnWriteDone(bool ok) override {
    {
      const std::scoped_lock lock(mutex_);
      if (ok && slots_.front()->parcel) slots_.front()->parcel->mark_delivered();
      slots_.pop_front();
      writing_ = false;
      broken_ |= !ok;
      advance();
    }
    if (!ok) OnCancel();
  }

  void OnCancel() override {
    std::vector<std::weak_ptr<Job>> jobs;
    {
      const std::scoped_lock lock(mutex_);
      broken_ = true;
      for (const auto& slot : slots_) jobs.push_back(slot->job);
      advance();
    }
    for (const auto& job : jobs) backend_.scheduler.withdraw(job, cancellation(deadline_));
  }

  // Frames that are still running keep the call alive.
  void OnDone() override { const auto last = std::move(self_); }

  Submission accept() {
    const Clock::time_point arrival = Clock::now();
    const auto slot = std::make_shared<Slot>(Slot{.bytes = incoming_.Length()});
    {
      const std::scoped_lock lock(mutex_);
      slots_.push_back(slot);
    }
    backend_.scheduler.withdraw(std::exchange(supersedable_, {}), superseded());

    wire::Rope bytes;
    try {
      bytes = wire::to_rope(incoming_);
      incoming_.Clear();
      // For each frame, so that a token that is withdrawn stops working on open streams too.
      Caller caller = caller_of(backend_, context_);
      v1::StreamRequest request;
      wire::Attachments attachments = decode_request(backend_, bytes, request);
      const Clock::time_point deadline = deadline_of(request, arrival);
      Submission submission = submit(
          backend_,
          {std::move(*request.mutable_frame()), std::move(attachments), std::move(caller)}, arrival,
          deadline, [self = shared_from_this(), slot, sequence = request.sequence()](Answer given) {
            self->answer(*slot, sequence, std::move(given));
          });
      if (request.newest_only()) supersedable_ = submission.job;
      const std::scoped_lock lock(mutex_);
      slot->job = submission.job;
      return submission;
    } catch (...) {
      refuse(*slot, leading_sequence(bytes), backend_.on_exception());
      return {};
    }
  }

  void answer(Slot& slot, std::uint64_t sequence, Answer answer) {
    if (answer.error) return refuse(slot, sequence, *answer.error);
    try {
      v1::StreamResponse response;
      response.set_sequence(sequence);
      *response.mutable_result() = std::move(answer.result);
      fill(slot, response, std::move(answer.parcel));
    } catch (...) {
      refuse(slot, sequence, backend_.on_exception());
    }
  }

  void refuse(Slot& slot, std::uint64_t sequence, const Error& error) {
    v1::StreamResponse response;
    response.set_sequence(sequence);
    if (const v1::SkipReason reason = skip_reason(error); reason != v1::SKIP_REASON_UNSPECIFIED) {
      response.set_skipped(reason);
      backend_.metrics.record(reason);
    } else {
      describe(error, *response.mutable_error());
    }
    fill(slot, response, Parcel(backend_.store));
  }

  void fill(Slot& slot, const v1::StreamResponse& response, Parcel parcel) {
    const wire::Rope bytes = wire::encode(response, parcel.attachments());
    const std::scoped_lock lock(mutex_);
    slot.bytes = bytes.size();
    slot.reply = wire::to_byte_buffer(bytes);
    slot.parcel.emplace(std::move(parcel));
    slot.skipped = response.has_skipped();
    advance();
  }

  bool has_room() const {
    std::uint64_t frames = 0;
    std::uint64_t bytes = 0;
    for (const auto& slot : slots_) {
      frames += slot->skipped ? 0 : 1;
      bytes += slot->bytes;
    }
    return frames < backend_.config.stream_window.value && (frames < 2 || bytes < kWindowBytes) &&
           slots_.size() < kMaxUnsentReplies;
  }

  // Starts whatever can be started. The mutex is held; gRPC runs no reaction from within these.
  void advance() {
    if (finished_) return;
    if (!broken_ && !closed_ && !draining_ && !reading_ && has_room()) {
      reading_ = true;
      StartRead(&incoming_);
    }
    if (writing_) return;
    if (broken_ || ((closed_ || draining_) && slots_.empty())) {
      finished_ = true;
      const grpc::Status status = final_status();
      backend_.metrics.record_call("Stream", static_cast<Code>(status.error_code()),
                                   Clock::now() - opened_);
      Finish(status);
    } else if (!slots_.empty() && slots_.front()->reply) {
      writing_ = true;
      StartWrite(&*slots_.front()->reply);
    }
  }

  grpc::Status final_status() const {
    if (broken_) return to_status(cancellation(deadline_));
    return closed_ ? grpc::Status::OK : to_status(shutting_down());
  }

  static const Error& superseded() {
    static const Error error(Code::kAborted, "a newer frame arrived");
    return error;
  }

  Dispatcher& dispatcher_;
  Backend& backend_;
  const Drain::Hold hold_{backend_.drain};
  const grpc::CallbackServerContext& context_;  // Until OnDone().
  const Clock::time_point opened_ = Clock::now();
  const Clock::time_point deadline_;

  // Only the one read in progress touches these.
  grpc::ByteBuffer incoming_;
  std::weak_ptr<Job> supersedable_;

  std::mutex mutex_;
  std::shared_ptr<StreamCall> self_;
  std::deque<std::shared_ptr<Slot>> slots_;
  bool reading_ = false;
  bool writing_ = false;
  bool closed_ = false;    // The client will send no more.
  bool broken_ = false;    // The client will read no more.
  bool draining_ = false;  // The server will read no more.
  bool finished_ = false;
  // Last, so that it cannot run on a call that is half destroyed.
  std::optional<std::stop_callback<std::function<void()>>> on_drain_;
};

}  // namespace

grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>* start_stream(
    Dispatcher& dispatcher, grpc::CallbackServerContext& context) {
  const auto call = std::make_shared<StreamCall>(dispatcher, context);
  call->start();
  return call.get();
}

}  // namespace pointserve::server
