#include "server/rpc/health_server.hpp"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/grpcpp.h>

#include "server/config.hpp"
#include "server/rpc/listen.hpp"

namespace pointserve::server {
namespace {

// gRPC reads a message whole before it checks its size, but cancels calls to keep within this.
constexpr std::size_t kMemoryBytes = 16 * kMebibyte;

// Reflection adds itself to every server of the process.
class WithoutPlugins final : public grpc::ServerBuilderOption {
  void UpdateArguments(grpc::ChannelArguments*) override {}
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override {
    plugins->clear();
  }
};

}  // namespace

HealthServer::HealthServer(std::string address)
    : address_(std::move(address)),
      unimplemented_(std::make_unique<grpc::CallbackGenericService>()) {
  grpc::ServerBuilder builder;
  builder.SetOption(std::make_unique<WithoutPlugins>());
  builder.SetResourceQuota(grpc::ResourceQuota("health").Resize(kMemoryBytes));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 16);
  // gRPC starts no server that has only its own health service.
  builder.RegisterCallbackGenericService(unimplemented_.get());
  server_ = start_listening(builder, "--health", {&address_, 1}, grpc::InsecureServerCredentials());
}

HealthServer::~HealthServer() {
  server_->Shutdown(std::chrono::system_clock::now());
}

void HealthServer::report_not_serving() {
  server_->GetHealthCheckService()->Shutdown();
}

}  // namespace pointserve::server
