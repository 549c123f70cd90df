#pragma once

#include <list>

#include "server/operations/operation.hpp"

namespace pointserve::server {

// A frame as it arrived.
struct FrameRequest {
  v1::Frame frame;
  wire::Attachments attachments;
  Caller caller;
};

// What running a frame took.
struct FrameCost {
  // When the inline bytes were in staged memory, if there were any.
  std::optional<Clock::time_point> gathered;
  // When the outputs were in staged or shared memory.
  Clock::time_point finished;
  Seconds upload{};
  Seconds compute{};
  std::uint32_t graph_misses = 0;
  std::uint32_t reruns = 0;
  bool used_reserve = false;
};

// A checked frame, ready to run once on any executor. What fails one operation becomes that
// operation's outcome; what fails the whole frame is thrown.
class FramePlan {
 public:
  // Touches neither the device nor the bytes.
  FramePlan(FrameRequest request, ResidentStore& store, const Models& models,
            const gpu::OrbPattern& orb_pattern, const Maps& maps, Trackers& trackers);
  FramePlan(const FramePlan&) = delete;
  FramePlan& operator=(const FramePlan&) = delete;

  const FrameRequest& request() const { return request_; }
  std::uint64_t input_bytes() const { return inputs_.size(); }
  // False if the result is already complete.
  bool needs_lane() const;

  FrameCost run(gpu::Executor& executor, gpu::Priority priority, Parcel& parcel);
  v1::FrameResult take_result() { return std::move(result_); }

 private:
  struct Step {
    std::unique_ptr<Operation> operation;
    v1::OperationResult& result;
    bool unfinished = true;

    bool failed() const { return result.outcome().code() != 0; }
    // Calls `work` unless the step has failed, and fails the step if that throws.
    template <class Work>
    void attempt(Work work);
  };

  struct KeptInput {
    const std::string& name;
    const FrameCloud& cloud;
    CloudOutlet outlet;
  };

  void declare(const v1::Input& input, const Context& context);
  void declare(const v1::Operation& operation, const Context& context);
  void issue(gpu::Executor& executor);
  bool issue_again(gpu::Executor& executor);
  void report(const gpu::Executor& executor, Parcel& parcel);

  const FrameRequest request_;
  Inputs inputs_;
  OutputRegions regions_;
  std::list<KeptInput> kept_;
  v1::FrameResult result_;
  std::vector<Step> steps_;
};

}  // namespace pointserve::server
