#include "server/warm/warm_up.hpp"

#include <fmt/core.h>

#include "pointserve/v1/local.pb.h"
#include "pointserve/v1/service.pb.h"
#include "server/backend.hpp"
#include "server/log.hpp"
#include "server/plain_call.hpp"
#include "server/warm/configured.hpp"
#include "server/warm/usual.hpp"

namespace pointserve::server {
namespace {

// Lets a frame that waits behind a model's warm-up say so.
class InHistory {
 public:
  InHistory(LaneHistory& history, std::size_t lane) : history_(history), lane_(lane) {
    history.begin(lane, {0, "warm-up", "the server"}, Clock::now());
  }
  InHistory(const InHistory&) = delete;
  InHistory& operator=(const InHistory&) = delete;
  ~InHistory() { history_.end(lane_, Clock::now()); }

 private:
  LaneHistory& history_;
  std::size_t lane_;
};

// Throws if the frame or any of its operations fails.
void rehearse(Backend& backend, const Models& models, std::size_t lane,
              const FrameRequest& request) {
  Parcel parcel(backend.store);
  FramePlan plan(request, backend.store, models, backend.orb_pattern, backend.maps,
                 backend.trackers);
  backend.scheduler.with_lane(lane, [&] {
    const InHistory noted(backend.lane_history, lane);
    plan.run(*backend.executors[lane], gpu::Priority::kHigh, parcel);
  });
  const v1::FrameResult result = plan.take_result();
  for (const v1::OperationResult& operation : result.results()) throw_if_failed(operation);
}

// The first round has the graphs built; the second gives each its first, slower, launch. Lane 0 is
// the last to be given back, and so the first to serve.
void on_every_lane(Backend& backend, const std::function<void(std::size_t lane)>& work) {
  for (int round = 0; round < (backend.device->is_cuda() ? 2 : 1); ++round) {
    for (std::size_t lane = backend.executors.size(); lane-- > 0;) work(lane);
    backend.device->wait_for_graphs();
  }
}

// Limits set too low for a usual request are the operator's choice, and no reason not to start.
void rehearse_usual(Backend& backend, const Models& models,
                    const std::vector<FrameRequest>& frames) {
  on_every_lane(backend, [&](std::size_t lane) {
    for (const FrameRequest& frame : frames) {
      try {
        rehearse(backend, models, lane, frame);
      } catch (...) {
        log::warn(fmt::format("a warm-up request failed: {}", current_error().what()));
      }
    }
  });
}

void rehearse_configured(Backend& backend, const WarmUp& wanted) {
  within(wanted.origin, [&] {
    const auto frames = frames_of(wanted, backend.models, scan_points(*backend.device));
    on_every_lane(backend, [&](std::size_t lane) {
      for (const FrameRequest& frame : frames) rehearse(backend, backend.models, lane, frame);
    });
  });
}

// Protobuf and the codec build their tables for a message at its first use.
template <class... Messages>
void warm_codec() {
  (wire::encode(Messages()), ...);
}

}  // namespace

void warm_up(Backend& backend) {
  warm_codec<v1::LocalRequest, v1::LocalResponse, v1::StreamRequest, v1::StreamResponse,
             v1::RunRequest, v1::RunResponse>();
  rehearse_usual(backend, backend.models,
                 usual_frames(*backend.device, backend.models, backend.maps));
  backend.trackers.release({.name = kWarmUpTracker}, kWarmUpEpoch);
  for (const auto& wanted : backend.config.warm_ups) rehearse_configured(backend, *wanted);
}

void warm_up(Backend& backend, const Models& models) {
  rehearse_usual(backend, models, inference_frames(*backend.device, models));
}

}  // namespace pointserve::server
