#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>

#include "client/lib/error.hpp"
#include "common/wire/rope.hpp"

namespace google::protobuf {
class MessageLite;
}

namespace grpc {
class Channel;
class ClientContext;
class Status;
}  // namespace grpc

// The library's use of gRPC. Not for its users.
namespace pointserve::client {

// A gRPC channel with a connection of its own.
std::shared_ptr<grpc::Channel> open_channel(const std::string& address);

// The name on the wire of one of PointService's methods.
std::string method_path(const char* method);

// Tells the server whose call this is. It cannot tell the clients of a Unix socket apart by itself.
void introduce(grpc::ClientContext& context, const std::string& name);

// For a call that failed. Says which server, if the failure may be the link's.
Error to_error(const grpc::Status& status, const std::string& address);

class Channel {
 public:
  explicit Channel(std::string address);

  // A unary call, run wholly on this thread.
  void call(const std::string& path, const wire::Rope& request,
            google::protobuf::MessageLite& response, std::chrono::nanoseconds timeout);

  const std::string& address() const { return address_; }
  const std::string& name() const { return name_; }

 private:
  std::shared_ptr<grpc::Channel> usable_channel();

  const std::string address_;
  const std::string name_;
  std::mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace pointserve::client
