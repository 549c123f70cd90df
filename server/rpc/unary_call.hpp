#pragma once

#include <grpcpp/support/server_callback.h>

#include "server/rpc/call.hpp"

namespace pointserve::server {

// One unary call on raw bytes. It deletes itself when gRPC is done with it.
class UnaryCall final : public grpc::ServerUnaryReactor {
 public:
  // Picks a method's response out of its frame's result, or throws.
  using Unwrap = std::unique_ptr<google::protobuf::Message> (*)(v1::FrameResult&);

  UnaryCall(Dispatcher& dispatcher, std::string_view method, grpc::CallbackServerContext& context,
            const grpc::ByteBuffer& request, grpc::ByteBuffer& response);

  std::string_view method() const { return method_; }

  // Calls `handler`, which must end in one call of run() or reply() unless it throws.
  UnaryCall* handle(const std::function<void(UnaryCall&)>& handler);

  void decode(google::protobuf::Message& request);
  void run(v1::Frame frame, Unwrap unwrap);
  void reply(const google::protobuf::Message& response, const wire::Attachments& attachments = {});

 private:
  void OnCancel() override;
  void OnDone() override;

  void answer(Answer answer, Unwrap unwrap);
  void finish(const grpc::Status& status);

  const Clock::time_point arrival_ = Clock::now();
  Dispatcher& dispatcher_;
  Backend& backend_;
  const Drain::Hold hold_{backend_.drain};
  const std::string_view method_;
  grpc::CallbackServerContext& context_;
  const Clock::time_point deadline_;
  const grpc::ByteBuffer& request_;
  grpc::ByteBuffer& response_;

  wire::Attachments attachments_;
  std::weak_ptr<Job> job_;
  std::optional<Parcel> parcel_;
  bool succeeded_ = false;
};

}  // namespace pointserve::server
