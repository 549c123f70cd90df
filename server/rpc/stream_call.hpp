#pragma once

#include <grpcpp/support/server_callback.h>

#include "server/rpc/call.hpp"

namespace pointserve::server {

// Serves one Stream call. The reactor frees itself.
grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>* start_stream(
    Dispatcher& dispatcher, grpc::CallbackServerContext& context);

}  // namespace pointserve::server
