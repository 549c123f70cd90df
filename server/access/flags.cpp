#include "server/access/flags.hpp"

#include <CLI/CLI.hpp>

#include "server/config.hpp"

namespace pointserve::server {
namespace {

// An unset variable in a script must not turn a check off.
std::string check_given(const std::string& value) {
  return value.empty() ? "it is empty; give it a value, or leave it out" : "";
}

}  // namespace

void add_access_flags(CLI::App& app, AccessConfig& access) {
  constexpr char kGroup[] = "Access";
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    app.add_option(flag, value, help)->type_name(type)->check(check_given)->group(kGroup);
  };
  add("--tls-cert", access.tls_cert, "FILE", "Serve TLS with this certificate chain, in PEM");
  add("--tls-key", access.tls_key, "FILE", "Its private key");
  add("--tls-client-ca", access.tls_client_ca, "FILE",
      "Require of each client a certificate from these authorities");
  add("--token-file", access.token_file, "FILE", "Require of each call a token; one a line");
  add("--admin-token-file", access.admin_token_file, "FILE",
      "Tokens that may also load and unload, and see other clients");
  add("--admin-client", access.admin_clients, "NAME",
      "A certificate's name that may do the same; may be repeated");
  app.add_option_function<std::string>(
         "--health",
         [&access](const std::string& address) { access.health = address == "off" ? "" : address; },
         "Serve gRPC's health checks alone, to anyone, here")
      ->type_name("HOST:PORT|off")
      ->group(kGroup);
  app.add_flag("--insecure", access.insecure, "Listen beyond loopback without TLS or credentials")
      ->group(kGroup);
}

}  // namespace pointserve::server
