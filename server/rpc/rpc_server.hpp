#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/core/clock.hpp"

namespace grpc {
class Channel;
class Server;
class Service;
}  // namespace grpc

namespace pointserve::server {

class Backend;
class HealthServer;

// Serves gRPC, with health and reflection, for as long as it lives.
class RpcServer {
 public:
  // Throws if one of the configured addresses is taken.
  explicit RpcServer(Backend& backend);
  ~RpcServer();

  // With the ports that they got.
  const std::vector<std::string>& addresses() const { return addresses_; }
  // Of --health, or "off".
  std::string health_address() const;

  // Each of gRPC's callback threads sleeps for 100 ms once it has had nothing to do for a second,
  // and a call that arrives while they all sleep has to wait. This gives one of them something to
  // do. Call it several times a second.
  void keep_awake();

  // Health checks answer NOT_SERVING from now on.
  void report_not_serving();

  // Stops listening, and asks the clients to leave. Those that have not after `grace` are cut off.
  void close(Seconds grace);

 private:
  std::vector<std::string> addresses_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
  std::shared_ptr<grpc::Channel> to_self_;
  std::unique_ptr<HealthServer> health_;
};

}  // namespace pointserve::server
