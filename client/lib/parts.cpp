#include "client/lib/parts.hpp"

#include <vector>

namespace pointserve::client {

void for_each_part(google::protobuf::Message& message, const google::protobuf::Descriptor* type,
                   const std::function<void(google::protobuf::Message&)>& visit) {
  if (message.GetDescriptor() == type) return visit(message);

  const google::protobuf::Reflection& access = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      for_each_part(*access.MutableMessage(&message, field), type, visit);
      continue;
    }
    for (int i = 0; i < access.FieldSize(message, field); ++i) {
      for_each_part(*access.MutableRepeatedMessage(&message, field, i), type, visit);
    }
  }
}

}  // namespace pointserve::client
