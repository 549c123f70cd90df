#include "client/lib/repeat.hpp"

#include <algorithm>

#include "pointserve/v1/service.pb.h"

namespace pointserve::client {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

template <class... Types>
bool is(const Message& message) {
  return ((message.GetDescriptor() == Types::descriptor()) || ...);
}

// Whether `test` holds for the message, or for any that is set within it.
bool any_part(const Message& message, bool (*test)(const Message&)) {
  if (test(message)) return true;
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  return std::ranges::any_of(fields, [&](const FieldDescriptor* field) {
    if (field->message_type() == nullptr) return false;
    if (!field->is_repeated()) return any_part(reflection.GetMessage(message, field), test);
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      if (any_part(reflection.GetRepeatedMessage(message, field, i), test)) return true;
    }
    return false;
  });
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
