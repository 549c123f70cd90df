#pragma once

#include <google/protobuf/message.h>

#include <functional>

namespace pointserve::client {

void for_each_part(google::protobuf::Message& message, const google::protobuf::Descriptor* type,
                   const std::function<void(google::protobuf::Message&)>& visit);

// Calls `visit` on each message of type Part that is set in `message`, at any depth: every Buffer
// of a frame, say, whatever its operations are.
template <class Part, class Visit>
void for_each(google::protobuf::Message& message, Visit visit) {
  for_each_part(message, Part::descriptor(),
                [&](google::protobuf::Message& part) { visit(static_cast<Part&>(part)); });
}

}  // namespace pointserve::client
