#include "client/lib/link.hpp"

#include <fmt/core.h>
#include <grpc/grpc.h>
#include <grpcpp/channel.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "client/lib/spin.hpp"
#include "common/access/address.hpp"
#include "common/access/pem.hpp"
#include "common/access/token_file.hpp"
#include "common/wire/byte_buffer.hpp"
#include "common/wire/protocol.hpp"

namespace pointserve::client {
namespace {

// The shuffle spreads clients over a name's addresses, from gRPC 1.57 on.
constexpr char kOneReplica[] =
    R"({"loadBalancingConfig": [{"pick_first": {"shuffleAddressList": true}}]})";
constexpr char kRoundRobin[] =
    R"({"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}})";

struct Secrets {
  grpc::SslCredentialsOptions tls;
  std::string token;
};

Secrets read_secrets(const std::string& address, const Options& options) try {
  if (options.cert.empty() != options.key.empty()) {
    throw std::runtime_error("a certificate (--cert) and its key (--key) go together; give both");
  }
  Secrets secrets;
  if (!options.ca.empty()) secrets.tls.pem_root_certs = access::read_authorities(options.ca);
  if (!options.cert.empty()) {
    access::KeyPair pair = access::read_key_pair(options.cert, options.key);
    secrets.tls.pem_cert_chain = std::move(pair.certificate_chain);
    secrets.tls.pem_private_key = std::move(pair.private_key);
  }
  if (options.token_file.empty()) return secrets;
  if (!options.uses_tls() && !options.insecure && !access::is_loopback(address)) {
    throw std::runtime_error(
        fmt::format("{} is not a loopback address, so the token would travel in clear; use TLS "
                    "(--ca or --tls), or --insecure if you trust the network",
                    address));
  }
  secrets.token = access::require_tokens(options.token_file).front();
  return secrets;
} catch (const std::runtime_error& error) {
  throw Error(Code::kInvalidArgument, error.what());
}

std::string server_name(const std::string& address, const Options& options) {
  if (!options.server_name.empty()) return options.server_name;
  const std::vector<std::string> hosts = access::hosts_of(address);
  if (hosts.empty()) return "localhost";
  return hosts.front().find(':') == std::string::npos ? hosts.front() : "[" + hosts.front() + "]";
}

grpc::ChannelArguments common_arguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Channels to one address would otherwise share a connection, and queue behind each other on it.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // The retry layer would hold on to the caller's memory, and gives up on large requests.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // An http_proxy in the environment is meant for the web, not for a robot's own network.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 250);
  // After a replica is replaced; 30 s by default.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  wire::set_keepalive(wire::kClientKeepaliveMs,
                      [&](const char* name, int value) { arguments.SetInt(name, value); });
  return arguments;
}

}  // namespace

Link::Link(const std::string& address, const Options& options, Policy policy) {
  const Secrets secrets = read_secrets(address, options);
  // Never undone, or closing the last channel could wait ten seconds for gRPC's poller.
  grpc_init();
  grpc::ChannelArguments arguments = common_arguments();
  auto credentials = grpc::InsecureChannelCredentials();
  if (options.uses_tls()) {
    arguments.SetSslTargetNameOverride(server_name(address, options));
    credentials = grpc::SslCredentials(secrets.tls);
    if (!secrets.token.empty()) {
      credentials = grpc::CompositeChannelCredentials(credentials,
                                                      grpc::AccessTokenCredentials(secrets.token));
    }
  } else if (!secrets.token.empty()) {
    plain_authorization_ = "Bearer " + secrets.token;
  }

  if (policy == Policy::kRoundRobin) {
    arguments.SetServiceConfigJSON(kRoundRobin);
    // Health checks carry only the channel's credentials.
    arguments.SetInt(GRPC_ARG_INHIBIT_HEALTH_CHECKING, plain_authorization_.empty() ? 0 : 1);
  } else {
    arguments.SetServiceConfigJSON(kOneReplica);
  }
  channel_ = grpc::CreateCustomChannel(address, credentials, arguments);
}

void Link::introduce(grpc::ClientContext& context, const std::string& name) const {
  context.AddMetadata(wire::kClientHeader, name);
  if (!plain_authorization_.empty()) context.AddMetadata("authorization", plain_authorization_);
}

Link::Attempt Link::call(const std::string& path, const std::string& name,
                         const wire::Rope& request, google::protobuf::MessageLite& response,
                         std::chrono::nanoseconds timeout) const {
  grpc::TemplatedGenericStub<grpc::ByteBuffer, google::protobuf::MessageLite> stub(channel_);
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  introduce(context, name);
  context.set_deadline(std::chrono::system_clock::now() + timeout);

  const auto call = stub.PrepareUnaryCall(&context, path, wire::to_byte_buffer(request), &queue);
  grpc::Status status;
  call->StartCall();
  call->Finish(&response, &status, nullptr);
  void* tag = nullptr;
  bool parsed = false;
  if (!spin_for_event(queue, std::chrono::steady_clock::now() + kWorthSpinning, &tag, &parsed))
    queue.Next(&tag, &parsed);

  if (!status.ok()) return {Error(static_cast<Code>(status.error_code()), status.error_message())};
  if (!parsed) {
    return {
        Error(Code::kInternal, fmt::format("the reply is not a valid {}", response.GetTypeName()))};
  }
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto pass = trailers.find(wire::kPassTrailer);
  if (pass == trailers.end()) return {};
  return {.pass = {pass->second.data(), pass->second.size()}};
}

bool Link::unreachable() const {
  return channel_->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE;
}

}  // namespace pointserve::client
