#pragma once

#include <memory>
#include <string_view>

#include "server/core/clock.hpp"
#include "server/core/error.hpp"

namespace prometheus {
class Collectable;
}

namespace pointserve::v1 {
class Frame;
class FrameResult;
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

// What the server counts and times, for Prometheus. No label holds a client's text. Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  std::shared_ptr<prometheus::Collectable> collectable() const;

  // A call of a method of PointService, such as "Filter", has ended.
  void record_call(std::string_view method, Code code, Seconds elapsed);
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
