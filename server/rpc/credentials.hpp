#pragma once

#include <memory>

#include "server/access/gate.hpp"

namespace grpc {
class CallbackServerContext;
class ServerCredentials;
}  // namespace grpc

namespace pointserve::v1 {
class StatusResponse;
}

// Where gRPC meets the gate.
namespace pointserve::server {

class Backend;

// For every listening address. They refuse a call that lacks credentials or the right at its
// headers, before any of its message is kept.
std::shared_ptr<grpc::ServerCredentials> make_credentials(Backend& backend);

// Throws UNAUTHENTICATED if the call's token was withdrawn since its headers.
Identity identity_of(const Backend& backend, const grpc::CallbackServerContext& context);

// The status as this call's client may see it. The call gets a pass for the local socket.
v1::StatusResponse status_for(const Backend& backend, grpc::CallbackServerContext& context);

}  // namespace pointserve::server
