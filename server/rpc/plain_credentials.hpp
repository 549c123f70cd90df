#pragma once

#include <memory>

namespace grpc {
class ServerCredentials;
}

namespace pointserve::server {

// No TLS, as gRPC's insecure credentials, which however take no processor of headers. These do. It
// must not block, and may be given no AuthContext.
std::shared_ptr<grpc::ServerCredentials> plain_credentials();

}  // namespace pointserve::server
