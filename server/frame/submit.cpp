#include "server/frame/submit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "server/frame/enums.hpp"
#include "server/frame/frame_record.hpp"

namespace pointserve::server {
namespace {

void require_within(std::uint64_t amount, const char* unit, const Limit& limit) {
  if (amount <= limit.value) return;
  throw Error(Code::kResourceExhausted,
              fmt::format("the request has {} {}, but the limit is {}; split it or raise {}",
                          amount, unit, limit.value, limit.flag));
}

class FrameJob final : public Job {
 public:
  FrameJob(Backend& backend, FrameRecord record, Respond respond)
      : backend_(backend),
        respond_(std::move(respond)),
        answer_(backend.store),
        record_(std::move(record)) {}

  // False if the answer is known already.
  bool prepare(FrameRequest request) {
    try {
      const Config& config = backend_.config;
      require_within(request.frame.inputs_size(), "inputs", config.operations);
      require_within(request.frame.operations_size(), "operations", config.operations);
      const v1::Priority priority = known("priority", request.frame.priority());
      bytes = total_bytes(request.attachments);
      plan_.emplace(std::move(request), backend_.store, backend_.models, backend_.orb_pattern,
                    backend_.maps, backend_.trackers);
      high_priority = priority == v1::PRIORITY_UNSPECIFIED
                          ? input_bytes() <= config.high_priority_bytes.value
                          : priority == v1::PRIORITY_HIGH;
      record_.was_admitted(input_bytes());
      return plan_->needs_lane();
    } catch (...) {
      answer_.error = backend_.on_exception();
      return false;
    }
  }

  std::uint64_t input_bytes() const { return plan_->input_bytes(); }

  void run(std::size_t lane) noexcept override {
    record_.took(lane);
    std::optional<FrameCost> cost;
    try {
      cost = plan_->run(*backend_.executors[lane],
                        high_priority ? gpu::Priority::kHigh : gpu::Priority::kLow, answer_.parcel);
      answer_.parcel.charge(backend_.replies, plan_->request().caller.name);
    } catch (...) {
      answer_.error = backend_.on_exception();
    }
    record_.left(lane, cost);
  }

  void finish() noexcept override {
    if (answer_.error) {
      record_.failed(*answer_.error);
    } else {
      answer_.result = plan_->take_result();
      record_.answered(answer_.result);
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
  Backend& backend_;
  Respond respond_;
  std::optional<FramePlan> plan_;
  Answer answer_;
  FrameRecord record_;
};

}  // namespace

wire::Attachments decode_request(const Backend& backend, const wire::Rope& bytes,
                                 google::protobuf::Message& message) {
  require_within(bytes.size(), "bytes", backend.config.request_bytes);
  return wire::decode(bytes, message);
}

Submission submit(Backend& backend, FrameRequest request, Clock::time_point arrival,
                  Clock::time_point deadline, Respond respond) {
  const auto job = std::make_shared<FrameJob>(backend, FrameRecord(backend, request, arrival),
                                              std::move(respond));
  job->deadline = deadline;
  if (!job->prepare(std::move(request))) {
    job->finish();
    return {};
  }
  const std::uint64_t input_bytes = job->input_bytes();
  return {job, backend.scheduler.admit(job), input_bytes};
}

}  // namespace pointserve::server
