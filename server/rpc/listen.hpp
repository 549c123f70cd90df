#pragma once

#include <memory>
#include <span>
#include <string>

namespace grpc {
class Server;
class ServerBuilder;
class ServerCredentials;
}  // namespace grpc

namespace pointserve::server {

// Starts a server with what every port of ours has: health checks, keepalive and no compression.
// A port 0 among the addresses becomes the one that it got. Throws, naming the flag.
std::unique_ptr<grpc::Server> start_listening(
    grpc::ServerBuilder& builder, const char* flag, std::span<std::string> addresses,
    const std::shared_ptr<grpc::ServerCredentials>& credentials);

}  // namespace pointserve::server
