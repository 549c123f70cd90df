#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "client/lib/error.hpp"
#include "client/lib/options.hpp"
#include "common/wire/rope.hpp"

namespace google::protobuf {
class MessageLite;
}

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace pointserve::client {

// A gRPC channel with connections of its own, and its credentials. Not for the library's users.
class Link {
 public:
  enum class Policy {
    kOneReplica,  // The first that takes a connection, for as long as that lasts.
    kRoundRobin,  // Each healthy replica in turn.
  };

  // Reads the options' files, and throws Error if they are unusable.
  Link(const std::string& address, const Options& options, Policy policy);

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }

  // Tells the server whose call this is. It cannot tell the clients of a Unix socket apart itself.
  void introduce(grpc::ClientContext& context, const std::string& name) const;

  struct Attempt {
    std::optional<Error> error;
    // For the local socket, if the reply came with one.
    std::string pass;
  };

  // One unary call, run wholly on this thread.
  Attempt call(const std::string& path, const std::string& name, const wire::Rope& request,
               google::protobuf::MessageLite& response, std::chrono::nanoseconds timeout) const;

  // Whether no address took a connection when it last tried. It then refuses calls for seconds,
  // even once the server is back.
  bool unreachable() const;

  // Says that the server refused its credentials.
  void mark_stale() { stale_ = true; }
  bool usable() const { return !stale_ && !unreachable(); }

 private:
  std::shared_ptr<grpc::Channel> channel_;
  std::string plain_authorization_;  // With TLS, the channel sends the token.
  std::atomic<bool> stale_ = false;
};

}  // namespace pointserve::client
