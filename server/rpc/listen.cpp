#include "server/rpc/listen.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <grpcpp/grpcpp.h>

#include "common/wire/protocol.hpp"
#include "server/core/error.hpp"
#include "server/local/socket_file.hpp"

namespace pointserve::server {
namespace {

constexpr std::string_view kUnixScheme = "unix:";

void guard(grpc::ServerBuilder& builder) {
  const auto set = [&](const char* name, int value) { builder.AddChannelArgument(name, value); };
  set(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // A small message must not be able to unpack into a huge one.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  wire::set_keepalive(wire::kServerKeepaliveMs, set);
  set(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  set(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, wire::kShortestPingIntervalMs);
  set(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, wire::kServerKeepaliveMs);
}

}  // namespace

std::unique_ptr<grpc::Server> start_listening(
    grpc::ServerBuilder& builder, const char* flag, std::span<std::string> addresses,
    const std::shared_ptr<grpc::ServerCredentials>& credentials) {
  grpc::EnableDefaultHealthCheckService(true);
  guard(builder);
  std::vector<int> ports(addresses.size());
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    // gRPC would take the file from a server that is using it.
    if (addresses[i].starts_with(kUnixScheme)) {
      remove_stale_socket(addresses[i].substr(kUnixScheme.size()));
    }
    builder.AddListeningPort(addresses[i], credentials, &ports[i]);
  }
  const PrivateSockets private_sockets;
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) {
    throw invalid(fmt::format(
        "cannot listen on {}: an address is in use, or is not this machine's; change {}",
        fmt::join(addresses, ", "), flag));
  }
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (addresses[i].starts_with(kUnixScheme) || !addresses[i].ends_with(":0")) continue;
    addresses[i].replace(addresses[i].size() - 1, 1, std::to_string(ports[i]));
  }
  server->GetHealthCheckService()->SetServingStatus("pointserve.v1.PointService", true);
  return server;
}

}  // namespace pointserve::server
