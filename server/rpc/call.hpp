#pragma once

#include <grpcpp/server_context.h>

#include "server/frame/submit.hpp"

// What unary and streaming calls have in common.
namespace pointserve::server {

// Starts the frames that arrive on gRPC's threads. Thread-safe.
class Dispatcher {
 public:
  explicit Dispatcher(Backend& backend);

  Backend& backend() const { return backend_; }

  // Takes the submission's turn, if it has one. A short frame runs right here, which spares waking
  // a thread, as long as that leaves gRPC most of its own.
  void start(Submission submission);

 private:
  Backend& backend_;
  const std::uint64_t short_frame_bytes_;
  std::atomic<int> spare_threads_;
};

// A client is who its credentials say. Without those it is its connection, unless it names itself
// in the pointserve-client header. Throws as identity_of() does.
Caller caller_of(const Backend& backend, const grpc::CallbackServerContext& context);

Clock::time_point deadline_of(const grpc::CallbackServerContext& context);

// Why a call that gRPC has cancelled ended.
Error cancellation(Clock::time_point deadline);

grpc::Status to_status(const Error& error);

}  // namespace pointserve::server
