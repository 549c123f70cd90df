#include "server/rpc/unary_call.hpp"

#include "common/wire/byte_buffer.hpp"

namespace pointserve::server {

UnaryCall::UnaryCall(Dispatcher& dispatcher, std::string_view method,
                     grpc::CallbackServerContext& context, const grpc::ByteBuffer& request,
                     grpc::ByteBuffer& response)
    : dispatcher_(dispatcher),
      backend_(dispatcher.backend()),
      method_(method),
      context_(context),
      deadline_(deadline_of(context)),
      request_(request),
      response_(response) {}

UnaryCall* UnaryCall::handle(const std::function<void(UnaryCall&)>& handler) {
  try {
    handler(*this);
  } catch (...) {
    finish(to_status(backend_.on_exception()));
  }
  return this;
}

void UnaryCall::decode(google::protobuf::Message& request) {
  attachments_ = decode_request(backend_, wire::to_rope(request_), request);
}

void UnaryCall::run(v1::Frame frame, Unwrap unwrap) {
  Submission submission = submit(
      backend_, {std::move(frame), std::move(attachments_), caller_of(backend_, context_)},
      arrival_, deadline_, [this, unwrap](Answer given) { answer(std::move(given), unwrap); });
  job_ = submission.job;
  dispatcher_.start(std::move(submission));
}

void UnaryCall::reply(const google::protobuf::Message& response,
                      const wire::Attachments& attachments) {
  response_ = wire::to_byte_buffer(wire::encode(response, attachments));
  finish(grpc::Status::OK);
}

void UnaryCall::OnCancel() {
  backend_.scheduler.withdraw(job_, cancellation(deadline_));
}

void UnaryCall::OnDone() {
  if (parcel_ && succeeded_ && !context_.IsCancelled()) parcel_->mark_delivered();
  delete this;
}

void UnaryCall::answer(Answer answer, Unwrap unwrap) {
  handle([&](UnaryCall&) {
    if (answer.error) return finish(to_status(*answer.error));
    if (context_.IsCancelled()) return finish(to_status(cancellation(deadline_)));
    reply(*unwrap(answer.result), parcel_.emplace(std::move(answer.parcel)).attachments());
  });
}

void UnaryCall::finish(const grpc::Status& status) {
  backend_.metrics.record_call(method_, static_cast<Code>(status.error_code()),
                               Clock::now() - arrival_);
  succeeded_ = status.ok();
  Finish(status);
}

}  // namespace pointserve::server
