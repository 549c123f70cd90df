#include "server/rpc/credentials.hpp"

#include <fmt/core.h>
#include <grpc/grpc_security_constants.h>
#include <grpcpp/security/server_credentials.h>

#include <algorithm>

#include "common/wire/protocol.hpp"
#include "pointserve/v1/service.pb.h"
#include "server/access/tls_files.hpp"
#include "server/rpc/call.hpp"
#include "server/rpc/plain_credentials.hpp"

namespace pointserve::server {
namespace {

using Headers = std::multimap<grpc::string_ref, grpc::string_ref>;

constexpr unsigned kSecondsBetweenCertificateChecks = 1;
// Any other, and so any new one, is for admins.
constexpr std::string_view kClientMethods[] = {
    "Run",   "Stream",         "Filter",        "Search",  "Register",
    "Infer", "DetectFeatures", "MatchFeatures", "Release", "Status"};

std::string_view header(const Headers& headers, const char* name) {
  const auto found = headers.find(name);
  if (found == headers.end()) return {};
  return {found->second.data(), found->second.size()};
}

Credentials credentials_of(const Headers& headers, const grpc::AuthContext* connection) {
  Credentials credentials{header(headers, "authorization")};
  if (connection == nullptr) return credentials;
  for (const char* property : {GRPC_X509_CN_PROPERTY_NAME, GRPC_X509_SAN_PROPERTY_NAME}) {
    for (const grpc::string_ref& name : connection->FindPropertyValues(property)) {
      credentials.certificate_names.emplace_back(name.data(), name.size());
    }
  }
  return credentials;
}

void require_right(const Identity& identity, std::string_view method) {
  if (identity.admin || std::ranges::count(kClientMethods, method) > 0) return;
  throw Error(Code::kPermissionDenied,
              fmt::format("{} is for admins, and {} is none: use a token of the server's "
                          "--admin-token-file, or a certificate that its --admin-client names",
                          method, identity.name));
}

class HeaderCheck final : public grpc::AuthMetadataProcessor {
 public:
  explicit HeaderCheck(Backend& backend) : backend_(backend) {
    const auto& service = *v1::RunRequest::descriptor()->file()->service(0);
    for (int i = 0; i < service.method_count(); ++i) {
      const std::string_view name = service.method(i)->name();
      methods_[fmt::format("/{}/{}", std::string(service.full_name()), name)] = name;
    }
  }

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const Headers& headers, grpc::AuthContext* connection, OutputMetadata*,
                       OutputMetadata*) override {
    // Health checks and reflection are not among the methods.
    const auto method = methods_.find(header(headers, ":path"));
    const bool known = method != methods_.end();
    try {
      const Identity identity = backend_.gate.identify(credentials_of(headers, connection));
      if (known) require_right(identity, method->second);
      return grpc::Status::OK;
    } catch (...) {
      const Error error = backend_.on_exception();
      if (known) backend_.metrics.record_call(method->second, error.code(), {});
      return to_status(error);
    }
  }

 private:
  Backend& backend_;
  std::map<std::string, std::string_view, std::less<>> methods_;  // Their names, by path.
};

std::shared_ptr<grpc::ServerCredentials> tls_credentials(const TlsFiles& files) {
  using namespace grpc::experimental;
  TlsServerCredentialsOptions options(std::make_shared<FileWatcherCertificateProvider>(
      files.key_pair(), files.key_pair(), files.authorities(), kSecondsBetweenCertificateChecks));
  options.watch_identity_key_cert_pairs();
  if (!files.authorities().empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return TlsServerCredentials(options);
}

}  // namespace

std::shared_ptr<grpc::ServerCredentials> make_credentials(Backend& backend) {
  const TlsFiles* tls = backend.gate.tls();
  if (!backend.config.access.checks_clients()) {
    return tls != nullptr ? tls_credentials(*tls) : grpc::InsecureServerCredentials();
  }
  auto credentials = tls != nullptr ? tls_credentials(*tls) : plain_credentials();
  credentials->SetAuthMetadataProcessor(std::make_shared<HeaderCheck>(backend));
  return credentials;
}

Identity identity_of(const Backend& backend, const grpc::CallbackServerContext& context) {
  if (!backend.config.access.checks_clients()) return backend.gate.identify({});
  return backend.gate.identify(
      credentials_of(context.client_metadata(), context.auth_context().get()));
}

v1::StatusResponse status_for(const Backend& backend, grpc::CallbackServerContext& context) {
  const Identity identity = identity_of(backend, context);
  v1::StatusResponse status = backend.status();
  if (!identity.admin) {
    auto& clients = *status.mutable_clients();
    const auto is_other = [&](const v1::ClientStatus& each) {
      return each.client() != identity.name;
    };
    clients.erase(std::remove_if(clients.begin(), clients.end(), is_other), clients.end());
  }
  if (!identity.name.empty()) {
    context.AddTrailingMetadata(wire::kPassTrailer,
                                backend.gate.issue_pass(identity.name, Clock::now()));
  }
  return status;
}

}  // namespace pointserve::server
