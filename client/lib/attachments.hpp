#pragma once

#include "common/wire/codec.hpp"
#include "pointserve/v1/buffer.pb.h"

namespace pointserve::client {

// The memory that a request's buffers stand for. It is sent from where it lies, while a buffer
// whose `data` is filled costs one copy.
using Attachments = wire::Attachments;
using Bytes = wire::Bytes;

// Makes `buffer` stand for `bytes` in a request that is sent with `attachments`. The bytes must
// stay valid and unchanged until the reply; `owner`, if given, is held for that long.
inline void attach(v1::Buffer& buffer, Bytes bytes, Attachments& attachments,
                   std::shared_ptr<const void> owner = nullptr) {
  buffer.set_attachment(attachments.size());
  attachments.emplace_back(bytes, std::move(owner));
}

// The bytes of a buffer that is inline or attached.
wire::Rope bytes_of(const v1::Buffer& buffer, const Attachments& attachments);

// The request as it goes on the wire.
wire::Rope serialise(const google::protobuf::Message& request, const Attachments& attachments);

}  // namespace pointserve::client
