#include "server/frame/submit.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pointserve::server {
namespace {

void require_within(std::uint64_t amount, const char* unit, const Limit& limit) {
  if (amount <= limit.value) return;
  throw Error(Code::kResourceExhausted,
              fmt::format("the request has {} {}, but the limit is {}; split it or raise {}",
                          amount, unit, limit.value, limit.flag));
}

double milliseconds(Seconds time) {
  return time.count() * 1e3;
}

class FrameJob final : public Job {
 public:
  FrameJob(Backend& backend, Clock::time_point arrival, Respond respond)
      : backend_(backend),
        respond_(std::move(respond)),
        answer_(backend.store),
        arrival_(arrival) {}

  // False if the answer is known already.
  bool prepare(FrameRequest request) {
    try {
      const Config& config = backend_.config;
      require_within(request.frame.inputs_size(), "inputs", config.operations);
      require_within(request.frame.operations_size(), "operations", config.operations);
      const v1::Priority priority = request.frame.priority();
      bytes = total_bytes(request.attachments);
      plan_.emplace(std::move(request), backend_.store, backend_.models, backend_.orb_pattern,
                    backend_.maps, backend_.trackers);
      high_priority = priority == v1::PRIORITY_UNSPECIFIED
                          ? input_bytes() <= config.high_priority_bytes.value
                          : priority == v1::PRIORITY_HIGH;
      admitted_ = Clock::now();
      return plan_->needs_lane();
    } catch (...) {
      answer_.error = backend_.on_exception();
      return false;
    }
  }

  std::uint64_t input_bytes() const { return plan_->input_bytes(); }

  void run(std::size_t lane) noexcept override {
    started_ = Clock::now();
    try {
      cost_ =
          plan_->run(*backend_.executors[lane],
                     high_priority ? gpu::Priority::kHigh : gpu::Priority::kLow, answer_.parcel);
      answer_.parcel.charge(backend_.replies, plan_->request().caller.name);
    } catch (...) {
      answer_.error = backend_.on_exception();
    }
  }

  void finish() noexcept override {
    if (!answer_.error) {
      answer_.result = plan_->take_result();
      v1::Execution& execution = *answer_.result.mutable_execution();
      execution.set_device(backend_.device_name);
      execution.set_instance_id(backend_.instance_id);
      if (cost_) record_timing(*cost_, *execution.mutable_timing());
      backend_.metrics.record(answer_.result);
    }
    // Once the client has its answer, nothing of the frame may still count against it.
    plan_.reset();
    std::exchange(respond_, nullptr)(std::move(answer_));
  }

  void dismiss(const Error& reason) noexcept override {
    answer_.error = reason;
    finish();
  }

 private:
  // The server's clock runs from the bytes being in staged or shared memory, and while queued.
  // Shared bytes are there on arrival, so for them decoding and checking count too.
  void record_timing(const FrameCost& cost, v1::Timing& timing) const {
    const Seconds queue = started_ - admitted_;
    Seconds gather{};
    if (cost.gathered) gather = *cost.gathered - arrival_ - queue;
    const Stages stages{.gather = gather,
                        .queue = queue,
                        .upload = cost.upload,
                        .compute = cost.compute,
                        .reply = Clock::now() - cost.finished};
    timing.set_server_ms(milliseconds(cost.finished - arrival_ - stages.gather));
    timing.set_gather_ms(milliseconds(stages.gather));
    timing.set_queue_ms(milliseconds(stages.queue));
    timing.set_upload_ms(milliseconds(stages.upload));
    timing.set_compute_ms(milliseconds(stages.compute));
    backend_.metrics.record(plan_->request().frame, stages, cost);
  }

  Backend& backend_;
  Respond respond_;
  std::optional<FramePlan> plan_;
  Answer answer_;

  Clock::time_point arrival_;
  Clock::time_point admitted_;
  Clock::time_point started_;
  std::optional<FrameCost> cost_;
};

}  // namespace

wire::Attachments decode_request(const Backend& backend, const wire::Rope& bytes,
                                 google::protobuf::Message& message) {
  require_within(bytes.size(), "bytes", backend.config.request_bytes);
  return wire::decode(bytes, message);
}

Submission submit(Backend& backend, FrameRequest request, Clock::time_point arrival,
                  Clock::time_point deadline, Respond respond) {
  const auto job = std::make_shared<FrameJob>(backend, arrival, std::move(respond));
  job->deadline = deadline;
  if (!job->prepare(std::move(request))) {
    job->finish();
    return {};
  }
  const std::uint64_t input_bytes = job->input_bytes();
  return {job, backend.scheduler.admit(job), input_bytes};
}

}  // namespace pointserve::server
