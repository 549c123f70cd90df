#pragma once

namespace google::protobuf {
class Message;
}

// Where a request may go, and whether it may go twice. Not for the library's users.
namespace pointserve::client {

// False if it changes a tracker, or releases, loads or unloads something.
bool is_safe_to_repeat(const google::protobuf::Message& request);

// Whether it reads or leaves state on a replica, so that it must go where the client's others do.
bool keeps_to_one_replica(const google::protobuf::Message& request);

}  // namespace pointserve::client
