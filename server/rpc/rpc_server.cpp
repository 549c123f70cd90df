#include "server/rpc/rpc_server.hpp"

#include <fmt/format.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/service_type.h>

#include <future>

#include "server/backend.hpp"
#include "server/local/socket_file.hpp"
#include "server/rpc/service.hpp"

namespace pointserve::server {
namespace {

constexpr std::string_view kUnixScheme = "unix:";
// For replies to leave before the calls that are still open are cancelled.
constexpr std::chrono::milliseconds kShutdownGrace{500};

void tune(grpc::ServerBuilder& builder) {
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // gRPC checks a message's size only once it has all of it. The server does so itself, to name
  // the flag, and to let a stream go on.
  builder.SetMaxReceiveMessageSize(-1);
  // A small message must not be able to unpack into a huge one.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 1024);
  // A whole scan may come without waiting for the window to open.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 8 << 20);
  // A peer that has lost power sends no reset, and would hold its replies for hours.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 60'000);
}

}  // namespace

RpcServer::RpcServer(Backend& backend)
    : addresses_(backend.config.listen), service_(make_service(backend)) {
  // Never undone: after a write that blocked, gRPC's own shutdown can idle for ten seconds.
  grpc_init();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  tune(builder);
  builder.RegisterService(service_.get());

  std::vector<int> ports(addresses_.size());
  for (std::size_t i = 0; i < addresses_.size(); ++i) {
    // gRPC would take the file from a server that is using it.
    if (addresses_[i].starts_with(kUnixScheme)) {
      remove_stale_socket(addresses_[i].substr(kUnixScheme.size()));
    }
    builder.AddListeningPort(addresses_[i], grpc::InsecureServerCredentials(), &ports[i]);
  }
  server_ = builder.BuildAndStart();
  if (!server_) {
    throw invalid(fmt::format(
        "cannot listen on {}: an address is in use, or is not this machine's; change --listen",
        fmt::join(addresses_, ", ")));
  }
  for (std::size_t i = 0; i < addresses_.size(); ++i) {
    if (addresses_[i].starts_with(kUnixScheme) || !addresses_[i].ends_with(":0")) continue;
    addresses_[i].replace(addresses_[i].size() - 1, 1, std::to_string(ports[i]));
  }
  server_->GetHealthCheckService()->SetServingStatus("pointserve.v1.PointService", true);
  to_self_ = server_->InProcessChannel({});
}

RpcServer::~RpcServer() {
  close(kShutdownGrace);
}

void RpcServer::close(Seconds grace) {
  server_->Shutdown(std::chrono::system_clock::now() + std::chrono::ceil<Clock::duration>(grace));
}

void RpcServer::keep_awake() {
  grpc::ClientContext context;
  const grpc::Slice empty;
  const grpc::ByteBuffer request(&empty, 1);
  grpc::ByteBuffer response;
  const auto done = std::make_shared<std::promise<void>>();
  grpc::GenericStub(to_self_).UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request,
                                        &response, [done](const auto&) { done->set_value(); });
  done->get_future().wait();
}

void RpcServer::report_not_serving() {
  server_->GetHealthCheckService()->Shutdown();
}

}  // namespace pointserve::server
