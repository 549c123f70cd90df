#pragma once

#include <grpcpp/support/byte_buffer.h>

#include "common/wire/rope.hpp"

namespace pointserve::wire {

// The rope shares the buffer's slices, and may outlive it.
Rope to_rope(const grpc::ByteBuffer& buffer);

// The buffer points into the rope's memory, and holds its owner until gRPC has finished with it.
grpc::ByteBuffer to_byte_buffer(const Rope& rope);

}  // namespace pointserve::wire
