#pragma once

#include <memory>
#include <string>

namespace grpc {
class CallbackGenericService;
class Server;
}  // namespace grpc

namespace pointserve::server {

// A plain port that serves grpc.health.v1 to anyone, and nothing else. It is for probes, which
// have no credentials and often no TLS.
class HealthServer {
 public:
  // Throws if the address is taken.
  explicit HealthServer(std::string address);
  ~HealthServer();

  // With the port that it got.
  const std::string& address() const { return address_; }
  void report_not_serving();

 private:
  std::string address_;
  std::unique_ptr<grpc::CallbackGenericService> unimplemented_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace pointserve::server
