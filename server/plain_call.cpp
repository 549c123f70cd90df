#include "server/plain_call.hpp"

#include "pointserve/v1/frame.pb.h"
#include "server/core/error.hpp"

namespace pointserve::server {

void deliver_inline_by_default(v1::Operation& operation) {
  const auto* kind = v1::Operation::descriptor()->FindFieldByNumber(operation.kind_case());
  const auto* field = kind->message_type()->FindFieldByName("delivery");
  if (field == nullptr) return;
  auto* request = v1::Operation::GetReflection()->MutableMessage(&operation, kind);
  auto& delivery =
      static_cast<v1::Delivery&>(*request->GetReflection()->MutableMessage(request, field));
  if (delivery.mode() == v1::DELIVERY_MODE_UNSPECIFIED) delivery.set_mode(v1::DELIVERY_MODE_INLINE);
}

void throw_if_failed(const v1::OperationResult& result) {
  const auto code = static_cast<Code>(result.outcome().code());
  if (code != Code::kOk) throw Error(code, result.outcome().message());
}

}  // namespace pointserve::server
