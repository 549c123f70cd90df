#include "server/rpc/call.hpp"

#include <algorithm>

#include "common/wire/protocol.hpp"
#include "server/core/text.hpp"
#include "server/rpc/credentials.hpp"

namespace pointserve::server {
namespace {

constexpr std::size_t kMaxClientNameBytes = 64;

// What the device gets through in about a millisecond.
std::uint64_t short_frame_bytes(const gpu::Device& device) {
  return device.is_cuda() ? 8 * kMebibyte : kMebibyte / 64;
}

// gRPC runs callbacks on a thread for every two cores, from 2 to 16. Half of them can be spared.
int spare_threads() {
  return std::clamp<int>(std::thread::hardware_concurrency() / 2, 2, 16) / 2;
}

}  // namespace

Dispatcher::Dispatcher(Backend& backend)
    : backend_(backend),
      short_frame_bytes_(short_frame_bytes(*backend.device)),
      spare_threads_(spare_threads()) {}

void Dispatcher::start(Submission submission) {
  if (!submission.turn) return;
  const bool is_short =
      submission.turn->job->high_priority && submission.input_bytes <= short_frame_bytes_;
  if (spare_threads_-- > 0 && is_short) {
    backend_.scheduler.run(*submission.turn);
  } else {
    backend_.scheduler.hand_over(*std::move(submission.turn));
  }
  ++spare_threads_;
}

Caller caller_of(const Backend& backend, const grpc::CallbackServerContext& context) {
  if (const Identity identity = identity_of(backend, context); !identity.name.empty()) {
    return {.name = identity.name, .identity = identity.name};
  }
  const std::string peer = context.peer();
  const auto& headers = context.client_metadata();
  const auto name = headers.find(wire::kClientHeader);
  if (name == headers.end()) return {printable(peer, peer.size())};
  const std::string host = peer.substr(0, peer.rfind(':'));
  return {printable({name->second.data(), name->second.size()}, kMaxClientNameBytes) + " at " +
          printable(host, host.size())};
}

Clock::time_point deadline_of(const grpc::CallbackServerContext& context) {
  return deadline_after(Clock::now(), context.deadline() - std::chrono::system_clock::now());
}

Error cancellation(Clock::time_point deadline) {
  if (Clock::now() >= deadline) return {Code::kDeadlineExceeded, "the deadline passed"};
  return {Code::kCancelled, "the call was cancelled"};
}

grpc::Status to_status(const Error& error) {
  return {static_cast<grpc::StatusCode>(error.code()), error.what()};
}

}  // namespace pointserve::server
