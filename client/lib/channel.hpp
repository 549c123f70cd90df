#pragma once

#include <chrono>
#include <mutex>

#include "client/lib/attachments.hpp"
#include "client/lib/error.hpp"
#include "client/lib/link.hpp"

// The library's use of gRPC. Not for its users.
namespace pointserve::client {

// The name on the wire of one of PointService's methods.
std::string method_path(const char* method);

// One client's links. With several replicas, calls that involve state go to one of them, its home,
// and the rest to each in turn.
class Channel {
 public:
  Channel(std::string address, Options options);

  // A unary call and its retries, run wholly on this thread. Returns the pass for the local socket,
  // if the reply came with one.
  std::string call(const char* method, const google::protobuf::Message& request,
                   const Attachments& attachments, google::protobuf::MessageLite& response,
                   std::chrono::nanoseconds timeout);

  // For a stream's next call, given the link of its last one, if any.
  std::shared_ptr<Link> link_for_stream(const std::shared_ptr<Link>& last);

  // Says which server, if the failure may be the link's.
  Error explain(const Error& error) const;

  const std::string& address() const { return address_; }
  const Options& options() const { return options_; }
  const std::string& name() const { return name_; }

 private:
  std::shared_ptr<Link> usable_link(Link::Policy policy);

  const std::string address_;
  const Options options_;
  const std::string name_;
  const bool several_;
  const std::string target_;
  // Whether the last call found a server. If not, the next does not wait for one.
  std::atomic<bool> found_ = false;

  std::mutex mutex_;
  std::shared_ptr<Link> home_;
  std::shared_ptr<Link> spread_;
};

}  // namespace pointserve::client
