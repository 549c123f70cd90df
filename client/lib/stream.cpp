#include "client/lib/stream.hpp"

#include <grpcpp/alarm.h>
#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "client/lib/channel.hpp"
#include "client/lib/frame_queue.hpp"
#include "client/lib/spin.hpp"
#include "common/wire/byte_buffer.hpp"

namespace pointserve::client {
namespace {

// Between calls, so that a server that ends each one at once is not hammered.
constexpr std::chrono::milliseconds kReopenDelay{50};
constexpr std::chrono::milliseconds kDelayAfterRefusal{500};

gpr_timespec after(std::chrono::nanoseconds delay) {
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_nanos(delay.count(), GPR_TIMESPAN));
}

// One Stream call. At most one read and one write are outstanding.
struct Call {
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<grpc::ByteBuffer, v1::StreamResponse>> rpc;
  v1::StreamResponse reply;
  grpc::Status status;
  // Why this end cancelled the call.
  std::optional<Error> cancelled;
  bool writable = false;
};

}  // namespace

// Moves frames between a FrameQueue and gRPC. A frame is written by the thread that sends it, and
// its reply is handled by the thread that read it from the socket, so neither waits for a wake-up.
// That is why this polls a completion queue: gRPC's callback API hands each event to another
// thread.
class Stream::Pump {
 public:
  Pump(const Client& client, ReplyHandler on_reply, const StreamOptions& options)
      : client_(client), on_reply_(std::move(on_reply)), frames_(options, client.timeout()) {}

  ~Pump() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
      wake();
    }
    thread_.join();
  }

  std::uint64_t send(v1::Frame frame, Attachments attachments) {
    std::unique_lock lock(mutex_);
    if (closing_) return frames_.pushed();
    // Only the stream's thread makes room, so the handler must not wait for it.
    if (std::this_thread::get_id() != thread_.get_id()) {
      progress_.wait(lock, [&] { return !frames_.full(); });
    }
    const auto sequence = frames_.push(std::move(frame), std::move(attachments), Clock::now());
    spin_until_ = Clock::now() + kWorthSpinning;
    wake();
    write_next();
    return sequence;
  }

  void flush() {
    std::unique_lock lock(mutex_);
    progress_.wait(lock, [&, pushed = frames_.pushed()] { return handled_ >= pushed; });
  }

 private:
  // A completion's tag is the address of its handler.
  using Handler = std::function<void(bool ok)>;

  void run() {
    std::unique_lock lock(mutex_);
    while (!closing_ || call_ || wake_pending_) {
      const auto now = Clock::now();
      if (closing_) cancel(closed());
      if (frames_.overdue(now)) cancel({Code::kDeadlineExceeded, "no reply within the timeout"});
      if (!closing_ && !call_ && now >= reopen_at_) open();
      frames_.expire(now);
      write_next();
      deliver(lock);
      if (!closing_ || call_ || wake_pending_) handle_next_event(lock, now);
    }
    frames_.fail_waiting(closed());
    deliver(lock);
  }

  void handle_next_event(std::unique_lock<std::mutex>& lock, Clock::time_point checked_at) {
    auto until = frames_.next_expiry(checked_at);
    if (!call_) until = std::min(until, reopen_at_);
    const auto spin_until = handled_ < frames_.pushed() ? std::min(until, spin_until_) : checked_at;
    void* tag = nullptr;
    bool ok = false;
    lock.unlock();
    progress_.notify_all();
    const bool found = spin_for_event(events_, spin_until, &tag, &ok) ||
                       events_.AsyncNext(&tag, &ok, after(until - Clock::now())) ==
                           grpc::CompletionQueue::GOT_EVENT;
    lock.lock();
    if (found) (*static_cast<Handler*>(tag))(ok);
  }

  void deliver(std::unique_lock<std::mutex>& lock) {
    while (auto reply = frames_.take_reply()) {
      lock.unlock();
      on_reply_(std::move(*reply));
      lock.lock();
      ++handled_;
    }
  }

  void open() {
    call_.emplace();
    link_ = client_.channel().link_for_stream(link_);
    link_->introduce(call_->context, client_.name());
    call_->context.set_wait_for_ready(true);
    call_->rpc = grpc::TemplatedGenericStub<grpc::ByteBuffer, v1::StreamResponse>(link_->channel())
                     .PrepareCall(&call_->context, method_path("Stream"), &events_);
    call_->rpc->StartCall(&on_started_);
  }

  bool write_next() {
    if (!call_ || !call_->writable || writing_) return false;
    const std::optional<wire::Rope> request = frames_.take_request(Clock::now());
    if (!request) return false;
    writing_ = true;
    call_->rpc->Write(wire::to_byte_buffer(*request), &on_written_);
    return true;
  }

  void read_or_finish(bool open) {
    call_->writable = open && !call_->cancelled;
    if (open) {
      call_->rpc->Read(&call_->reply, &on_read_);
    } else if (writing_) {
      // Until the write ends it may read the caller's memory, so its frame cannot be reported yet.
      finish_after_write_ = true;
    } else {
      call_->rpc->Finish(&call_->status, &on_finished_);
    }
  }

  void on_read(bool ok) {
    const v1::Outcome& refusal = call_->reply.error();
    if (ok && refusal.code() == grpc::UNAUTHENTICATED) {
      // The token was withdrawn. The next call reads its file again.
      cancel({Code::kUnauthenticated, refusal.message()});
    }
    if (ok && !frames_.answer(std::move(call_->reply))) {
      cancel({Code::kInternal, "the server answered a frame out of order"});
    }
    read_or_finish(ok);
  }

  void on_written(bool ok) {
    writing_ = false;
    if (!ok) call_->writable = false;
    if (std::exchange(finish_after_write_, false)) read_or_finish(false);
  }

  void on_finished() {
    const grpc::Status& status = call_->status;
    const Error error = call_->cancelled.value_or(client_.channel().explain(
        status.ok() ? Error(Code::kUnavailable, "it ended the stream")
                    : Error(static_cast<Code>(status.error_code()), status.error_message())));
    call_.reset();
    frames_.fail_sent(error);
    reopen_at_ = Clock::now() + kReopenDelay;
    if (error.code() != Code::kUnauthenticated) return;
    frames_.fail_waiting(error);
    link_->mark_stale();
    reopen_at_ += kDelayAfterRefusal;
  }

  void cancel(const Error& reason) {
    if (!call_ || call_->cancelled) return;
    call_->cancelled = reason;
    call_->writable = false;
    call_->context.TryCancel();
  }

  void wake() {
    if (!std::exchange(wake_pending_, true)) {
      alarm_.Set(&events_, gpr_inf_past(GPR_CLOCK_MONOTONIC), &on_woken_);
    }
  }

  static Error closed() { return {Code::kCancelled, "the stream was closed"}; }

  const Client client_;
  const ReplyHandler on_reply_;
  std::shared_ptr<Link> link_;
  grpc::CompletionQueue events_;
  grpc::Alarm alarm_;

  Handler on_started_ = [this](bool ok) { read_or_finish(ok); };
  Handler on_read_ = [this](bool ok) { on_read(ok); };
  Handler on_written_ = [this](bool ok) { on_written(ok); };
  Handler on_finished_ = [this](bool) { on_finished(); };
  Handler on_woken_ = [this](bool) { wake_pending_ = false; };

  std::mutex mutex_;
  std::condition_variable progress_;
  FrameQueue frames_;
  std::optional<Call> call_;
  Clock::time_point reopen_at_;
  Clock::time_point spin_until_;
  std::uint64_t handled_ = 0;
  bool writing_ = false;
  bool finish_after_write_ = false;
  bool wake_pending_ = false;
  bool closing_ = false;

  std::thread thread_{[this] { run(); }};
};

Stream::Stream(const Client& client, ReplyHandler on_reply, const StreamOptions& options)
    : pump_(std::make_unique<Pump>(client, std::move(on_reply), options)) {}

Stream::~Stream() = default;

std::uint64_t Stream::send(v1::Frame frame, Attachments attachments) {
  return pump_->send(std::move(frame), std::move(attachments));
}

void Stream::flush() {
  pump_->flush();
}

}  // namespace pointserve::client
