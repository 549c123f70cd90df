#include "client/lib/repeat.hpp"

#include "client/lib/parts.hpp"
#include "pointserve/v1/service.pb.h"

namespace pointserve::client {
namespace {

using google::protobuf::Message;

template <class... Types>
bool is(const Message& message) {
  return ((message.GetDescriptor() == Types::descriptor()) || ...);
}

bool changes_state(const Message& part) {
  return is<v1::Tracker, v1::ReleaseRequest, v1::LoadModelRequest, v1::UnloadModelRequest,
            v1::LoadMapRequest, v1::UnloadMapRequest>(part);
}

bool uses_state(const Message& part) {
  if (is<v1::Buffer>(part)) return static_cast<const v1::Buffer&>(part).has_handle();
  if (is<v1::Input>(part)) return static_cast<const v1::Input&>(part).keep();
  if (is<v1::Delivery>(part)) {
    return static_cast<const v1::Delivery&>(part).mode() == v1::DELIVERY_MODE_RESIDENT;
  }
  return changes_state(part) || is<v1::StatusRequest, v1::ListSlowRequestsRequest>(part);
}

}  // namespace

bool is_safe_to_repeat(const Message& request) {
  return !any_part(request, changes_state);
}

bool keeps_to_one_replica(const Message& request) {
  return any_part(request, uses_state);
}

}  // namespace pointserve::client
