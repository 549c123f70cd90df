#include "server/rpc/rpc_server.hpp"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/service_type.h>

#include <future>

#include "server/backend.hpp"
#include "server/rpc/credentials.hpp"
#include "server/rpc/health_server.hpp"
#include "server/rpc/listen.hpp"
#include "server/rpc/service.hpp"

namespace pointserve::server {
namespace {

// For replies to leave before the calls that are still open are cancelled.
constexpr std::chrono::milliseconds kShutdownGrace{500};

void tune(grpc::ServerBuilder& builder) {
  // gRPC checks a message's size only once it has all of it. The server does so itself, to name
  // the flag, and to let a stream go on.
  builder.SetMaxReceiveMessageSize(-1);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 1024);
  // A whole scan may come without waiting for the window to open.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 8 << 20);
}

}  // namespace

RpcServer::RpcServer(Backend& backend)
    : addresses_(backend.config.listen), service_(make_service(backend)) {
  // Never undone: after a write that blocked, gRPC's own shutdown can idle for ten seconds.
  grpc_init();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  tune(builder);
  builder.RegisterService(service_.get());
  server_ = start_listening(builder, "--listen", addresses_, make_credentials(backend));
  to_self_ = server_->InProcessChannel({});
  if (const std::string& address = backend.config.access.health; !address.empty()) {
    health_ = std::make_unique<HealthServer>(address);
  }
}

RpcServer::~RpcServer() {
  close(kShutdownGrace);
}

void RpcServer::close(Seconds grace) {
  server_->Shutdown(std::chrono::system_clock::now() + std::chrono::ceil<Clock::duration>(grace));
}

std::string RpcServer::health_address() const {
  return health_ ? health_->address() : "off";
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
  if (health_) health_->report_not_serving();
}

}  // namespace pointserve::server
