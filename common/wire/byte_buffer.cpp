#include "common/wire/byte_buffer.hpp"

#include "common/wire/error.hpp"

namespace pointserve::wire {

Rope to_rope(const grpc::ByteBuffer& buffer) {
  // Short slices hold their bytes inside, so the rope must point into the ones that it keeps.
  auto slices = std::make_shared<std::vector<grpc::Slice>>();
  if (const grpc::Status status = buffer.Dump(slices.get()); !status.ok()) {
    throw Error("the message cannot be read: " + status.error_message());
  }
  Rope rope;
  for (const grpc::Slice& slice : *slices) {
    rope.append(std::as_bytes(std::span(slice.begin(), slice.size())));
  }
  rope.set_owner(std::move(slices));
  return rope;
}

grpc::ByteBuffer to_byte_buffer(const Rope& rope) {
  using Owner = std::shared_ptr<const void>;
  std::vector<grpc::Slice> slices;
  slices.reserve(rope.pieces().size());
  for (Bytes piece : rope.pieces()) {
    slices.emplace_back(
        const_cast<std::byte*>(piece.data()), piece.size(),
        [](void* owner) { delete static_cast<Owner*>(owner); }, new Owner(rope.owner()));
  }
  return {slices.data(), slices.size()};
}

}  // namespace pointserve::wire
