#pragma once

#include <chrono>
#include <filesystem>
#include <string>

namespace pointserve::client {

// How to reach a server. The files are read again after the server refuses them or cannot be
// reached, so a program need not restart when they are renewed.
struct Options {
  // The authorities to trust, in PEM; by default the system's.
  std::filesystem::path ca;
  // This client's certificate chain and private key, in PEM.
  std::filesystem::path cert;
  std::filesystem::path key;
  // Its first token goes with each call.
  std::filesystem::path token_file;
  // The name in the server's certificate; by default the address's first host, or localhost.
  std::string server_name;
  // Use TLS even with neither `ca` nor `cert`.
  bool tls = false;
  // Send the token beyond loopback even without TLS.
  bool insecure = false;
  // How long after its first failure a call may still be repeated. Zero is never.
  std::chrono::milliseconds retry_for{3000};

  // All but retry_for, from POINTSERVE_CA, POINTSERVE_TOKEN_FILE and so on. A switch is on if its
  // variable is 1.
  static Options from_environment();

  bool uses_tls() const { return tls || !ca.empty() || !cert.empty(); }
};

}  // namespace pointserve::client
