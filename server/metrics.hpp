#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "server/core/clock.hpp"
#include "server/core/error.hpp"

namespace pointserve::v1 {
class Frame;
class FrameResult;
class StatusResponse;
enum SkipReason : int;
}  // namespace pointserve::v1

namespace pointserve::server {

struct FrameCost;

// Where a frame's time went.
struct Stages {
  Seconds gather, queue, upload, compute, reply;
};

// The kind that all of a frame's operations have, or "mixed". The text lasts as long as the
// program.
std::string_view operation_label(const v1::Frame& frame);
std::string_view code_label(Code code);

// The server's Prometheus metrics. No label holds a client's text. Thread-safe.
class Metrics {
 public:
  // Records that a call of one gRPC method has ended.
  using CallRecorder = std::function<void(Code, Seconds)>;

  // Answers scrapes for as long as it lives.
  struct Endpoint {
    std::string address;  // With the port that it got.
    std::shared_ptr<void> server;
  };

  Metrics();
  ~Metrics();

  // Each scrape takes its gauges from `status`.
  Endpoint serve(const std::string& address, std::function<v1::StatusResponse()> status);

  CallRecorder call_recorder(const std::string& method);
  void record(std::string_view operation, const Stages& stages, const FrameCost& cost);
  // Once its timing is filled in.
  void record(const v1::FrameResult& result);
  void record(v1::SkipReason reason);
  // A frame, or one of its operations, on any transport.
  void record_failure(Code code);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pointserve::server
