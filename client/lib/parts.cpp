#include "client/lib/parts.hpp"

#include <algorithm>
#include <vector>

namespace pointserve::client {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

bool any_part(const Message& message, const std::function<bool(const Message&)>& test) {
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

}  // namespace pointserve::client
