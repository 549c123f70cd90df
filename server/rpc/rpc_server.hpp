#pragma once

#include <memory>
#include <string>
#include <vector>

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace pointserve::server {

class Backend;

// Serves gRPC, with health and reflection, for as long as it lives.
class RpcServer {
 public:
  // Throws if one of the configured addresses is taken.
  explicit RpcServer(Backend& backend);
  ~RpcServer();

  // With the ports that they got.
  const std::vector<std::string>& addresses() const { return addresses_; }

  // Health checks answer NOT_SERVING from now on.
  void report_not_serving();

 private:
  std::vector<std::string> addresses_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace pointserve::server
