#include "client/cli/access_options.hpp"

#include <CLI/CLI.hpp>

namespace pointserve::cli {

void add_access_options(CLI::App& app, client::Options& options) {
  constexpr char kGroup[] = "Access (also as POINTSERVE_CA, POINTSERVE_TOKEN_FILE and so on)";
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    app.add_option(flag, value, help)->type_name(type)->group(kGroup);
  };
  add("--ca", options.ca, "FILE", "Use TLS, and trust these authorities");
  app.add_flag("--tls", options.tls, "Use TLS, and trust the system's authorities")->group(kGroup);
  add("--server-name", options.server_name, "NAME",
      "The name in the server's certificate, if it is not the address's");
  add("--cert", options.cert, "FILE", "This client's certificate");
  add("--key", options.key, "FILE", "Its private key");
  add("--token-file", options.token_file, "FILE", "This client's token");
  app.add_flag("--insecure", options.insecure, "Send the token beyond loopback even without TLS")
      ->group(kGroup);
}

}  // namespace pointserve::cli
