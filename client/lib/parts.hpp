#pragma once

#include <google/protobuf/message.h>

#include <functional>

namespace pointserve::client {

// Whether `test` holds for the message, or for any that is set within it.
bool any_part(const google::protobuf::Message& message,
              const std::function<bool(const google::protobuf::Message&)>& test);

// Calls `visit` on each message of type Part that is set in `message`, at any depth: every Buffer
// of a frame, say, whatever its operations are.
template <class Part, class Visit>
void for_each(google::protobuf::Message& message, Visit visit) {
  any_part(message, [&](const google::protobuf::Message& part) {
    // A part that is set belongs to `message`, and so is not const.
    if (part.GetDescriptor() == Part::descriptor()) {
      visit(const_cast<Part&>(static_cast<const Part&>(part)));
    }
    return false;
  });
}

}  // namespace pointserve::client
