#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/config.hpp"

namespace pointserve::server {

class TlsFiles;
class Tokens;

// What came with a call.
struct Credentials {
  // The header of that name.
  std::string_view authorization;
  // Of a certificate that TLS has verified, the most telling first.
  std::vector<std::string_view> certificate_names;
};

struct Identity {
  // Printable, and no secret. Empty if the server checks no clients.
  std::string name;
  // May load and unload, and see other clients.
  bool admin = false;
};

// Holds the server's credentials, and decides who a client is. Thread-safe.
class Gate {
 public:
  // Throws unless the configuration is safe to serve. It must outlive the gate.
  explicit Gate(const Config& config);
  ~Gate();

  // Null without TLS.
  const TlsFiles* tls() const { return tls_.get(); }

  // Throws UNAUTHENTICATED.
  Identity identify(const Credentials& credentials) const;

  // A pass carries an identity's name from gRPC to the local socket, within a minute.
  std::string issue_pass(const std::string& name, Clock::time_point now) const;
  // Returns the name, or throws UNAUTHENTICATED.
  std::string redeem_pass(std::string_view pass, Clock::time_point now) const;

 private:
  const AccessConfig& access_;
  const std::string pass_key_;
  std::unique_ptr<TlsFiles> tls_;
  std::unique_ptr<Tokens> tokens_;  // Null without a token file.
};

}  // namespace pointserve::server
