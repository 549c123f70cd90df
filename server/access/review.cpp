#include "server/access/review.hpp"

#include <fmt/core.h>

#include "common/access/address.hpp"
#include "server/core/error.hpp"
#include "server/log.hpp"

namespace pointserve::server {
namespace {

void review_tls(const AccessConfig& access) {
  if (access.tls_cert.empty() != access.tls_key.empty()) {
    throw invalid("--tls-cert and --tls-key go together; give both");
  }
  if (!access.tls_client_ca.empty() && !access.has_tls()) {
    throw invalid("--tls-client-ca needs TLS; add --tls-cert and --tls-key");
  }
  if (!access.admin_clients.empty() && access.tls_client_ca.empty()) {
    throw invalid("--admin-client names a client's certificate; add --tls-client-ca");
  }
}

// What the flags lack for gRPC to be safe on a network; empty if nothing.
std::string missing_protection(const AccessConfig& access) {
  constexpr char kTls[] = "TLS (--tls-cert and --tls-key)";
  constexpr char kCredentials[] = "a check of clients (--tls-client-ca or --token-file)";
  if (access.has_tls()) return access.checks_clients() ? "" : kCredentials;
  return access.checks_clients() ? kTls : fmt::format("{} and {}", kTls, kCredentials);
}

void review_address(const char* flag, const std::string& address, const std::string& missing,
                    bool insecure) {
  if (missing.empty() || access::is_loopback(address)) return;
  const std::string finding = fmt::format("{} {} is not a loopback address", flag, address);
  if (insecure) return log::warn(fmt::format("{}, and the server lacks {}", finding, missing));
  throw invalid(
      fmt::format("{}; add {}, or --insecure if you trust all who can reach it", finding, missing));
}

}  // namespace

void review_access(const Config& config) {
  const AccessConfig& access = config.access;
  review_tls(access);
  const std::string missing = missing_protection(access);
  for (const std::string& address : config.listen) {
    review_address("--listen", address, missing, access.insecure);
  }
  // These two are always plain and open, so any check of clients shows that exposure is meant.
  if (access.checks_clients()) return;
  if (config.metrics != "off")
    review_address("--metrics", config.metrics, missing, access.insecure);
  if (!access.health.empty()) review_address("--health", access.health, missing, access.insecure);
}

}  // namespace pointserve::server
