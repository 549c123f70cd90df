#include "client/lib/options.hpp"

#include <cstdlib>

namespace pointserve::client {

Options Options::from_environment() {
  const auto variable = [](const char* name) -> std::string {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
  };
  return {.ca = variable("POINTSERVE_CA"),
          .cert = variable("POINTSERVE_CERT"),
          .key = variable("POINTSERVE_KEY"),
          .token_file = variable("POINTSERVE_TOKEN_FILE"),
          .server_name = variable("POINTSERVE_SERVER_NAME"),
          .tls = variable("POINTSERVE_TLS") == "1",
          .insecure = variable("POINTSERVE_INSECURE") == "1"};
}

}  // namespace pointserve::client
