#pragma once

#include <cstddef>
#include <vector>

#include "common/wire/error.hpp"
#include "common/wire/rope.hpp"

namespace google::protobuf {
class Message;
}

// Protobuf's wire format without protobuf's copies of the points. On the wire a Buffer's bytes are
// its `data`; in memory they stay where they are, and its `attachment` is their index in a table.
namespace pointserve::wire {

using Attachments = std::vector<Rope>;

// Protobuf's own limit on a message.
inline constexpr std::size_t kMaxMessageBytes = 0x7fff'ffff;
// The default limit on what a message holds besides the data of its buffers.
inline constexpr std::size_t kMaxStructureBytes = 1 << 20;

// Parses untrusted bytes. Every `attachment` in the result is an index into the returned table,
// whose ropes point into `bytes` and share its owner. Throws Error.
Attachments decode(const Rope& bytes, google::protobuf::Message& message,
                   std::size_t max_structure_bytes = kMaxStructureBytes);

// Gives the bytes that protobuf would if each attachment were in `data`. The result points into the
// attachments and keeps their owners alive. Throws Error.
Rope encode(const google::protobuf::Message& message, const Attachments& attachments = {});

}  // namespace pointserve::wire
