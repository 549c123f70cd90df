#include "client/lib/channel.hpp"

#include <fmt/core.h>
#include <grpc/grpc.h>
#include <grpcpp/channel.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <unistd.h>

#include <atomic>

#include "client/lib/spin.hpp"
#include "common/wire/byte_buffer.hpp"

namespace pointserve::client {
namespace {

std::string next_name() {
  static std::atomic<std::uint64_t> clients = 0;
  return fmt::format("client {} of process {}", ++clients, ::getpid());
}

}  // namespace

std::shared_ptr<grpc::Channel> open_channel(const std::string& address) {
  // Never undone, or closing the last channel could wait ten seconds for gRPC's poller.
  grpc_init();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Channels to one address would otherwise share a connection, and queue behind each other on it.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // The retry layer would hold on to the caller's memory.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // An http_proxy in the environment is meant for the web, not for a robot's own network.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 250);
  // gRPC lets a write to the socket finish even past the deadline. Keepalive sets TCP_USER_TIMEOUT,
  // which ends a write on a dead link; its pings are too rare for any server to object.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 3'600'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 10'000);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

std::string method_path(const char* method) {
  return std::string("/pointserve.v1.PointService/") + method;
}

void introduce(grpc::ClientContext& context, const std::string& name) {
  context.AddMetadata("pointserve-client", name);
}

Error to_error(const grpc::Status& status, const std::string& address) {
  const auto code = static_cast<Code>(status.error_code());
  if (code == Code::kUnavailable) {
    return {code, fmt::format("the server at {} is unavailable; is pointserve-server running? ({})",
                              address, status.error_message())};
  }
  return {code, status.error_message()};
}

Channel::Channel(std::string address)
    : address_(std::move(address)), name_(next_name()), channel_(open_channel(address_)) {}

std::shared_ptr<grpc::Channel> Channel::usable_channel() {
  const std::lock_guard lock(mutex_);
  // A channel that failed to connect refuses calls for seconds, even once the server is back.
  if (channel_->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE)
    channel_ = open_channel(address_);
  return channel_;
}

void Channel::call(const std::string& path, const wire::Rope& request,
                   google::protobuf::MessageLite& response, std::chrono::nanoseconds timeout) {
  grpc::TemplatedGenericStub<grpc::ByteBuffer, google::protobuf::MessageLite> stub(
      usable_channel());
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  introduce(context, name_);
  context.set_deadline(std::chrono::system_clock::now() + timeout);

  const auto call = stub.PrepareUnaryCall(&context, path, wire::to_byte_buffer(request), &queue);
  grpc::Status status;
  call->StartCall();
  call->Finish(&response, &status, nullptr);
  void* tag = nullptr;
  bool parsed = false;
  if (!spin_for_event(queue, std::chrono::steady_clock::now() + kWorthSpinning, &tag, &parsed))
    queue.Next(&tag, &parsed);

  if (!status.ok()) throw to_error(status, address_);
  if (!parsed) throw Error(Code::kInternal, "the reply is not a valid " + response.GetTypeName());
}

}  // namespace pointserve::client
