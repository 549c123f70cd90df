#pragma once

#include "server/core/lane_history.hpp"
#include "server/frame/frame_plan.hpp"
#include "server/metrics.hpp"

namespace pointserve::server {

class Backend;

// Follows one frame through the server, and tells of it: in its reply, the metrics, the log and
// the slow requests.
class FrameRecord {
 public:
  FrameRecord(Backend& backend, const FrameRequest& request, Clock::time_point arrival);

  void was_admitted(std::uint64_t input_bytes);
  void took(std::size_t lane);
  // There is no cost if the run failed.
  void left(std::size_t lane, const std::optional<FrameCost>& cost);

  // One of these comes last. The first fills in the result's Execution.
  void answered(v1::FrameResult& result) const;
  void failed(const Error& error) const;

 private:
  Stages stages(Clock::time_point now) const;
  v1::Timing timing(const Stages& stages) const;
  void keep_if_slow(const Stages& stages, Clock::time_point now) const;
  void note_failure(Code code, std::string_view message) const;

  Backend& backend_;
  FrameLabel label_;
  Clock::time_point arrival_;
  std::uint64_t input_bytes_ = 0;
  std::optional<Clock::time_point> admitted_;
  std::optional<Clock::time_point> started_;
  std::optional<FrameCost> cost_;
};

}  // namespace pointserve::server
