#include "client/lib/attachments.hpp"

#include "client/lib/error.hpp"

namespace pointserve::client {

wire::Rope bytes_of(const v1::Buffer& buffer, const Attachments& attachments) {
  if (buffer.has_attachment() && buffer.attachment() < attachments.size()) {
    return attachments[buffer.attachment()];
  }
  if (buffer.has_attachment() || buffer.has_shared() || buffer.has_handle()) {
    throw Error(Code::kInvalidArgument, "the buffer's bytes are neither in its data nor attached");
  }
  return wire::Rope(std::as_bytes(std::span(buffer.data())));
}

wire::Rope serialise(const google::protobuf::Message& request, const Attachments& attachments) {
  try {
    return wire::encode(request, attachments);
  } catch (const wire::TooLarge& error) {
    throw Error(Code::kResourceExhausted, error.what());
  } catch (const wire::Error& error) {
    throw Error(Code::kInvalidArgument, error.what());
  }
}

}  // namespace pointserve::client
