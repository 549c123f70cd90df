#pragma once

#include <string>
#include <thread>

#include "common/file_descriptor.hpp"
#include "server/config.hpp"

namespace pointserve::server {

// Copies in memory of the files of TLS, renewed every second while the originals are usable. gRPC
// watches these: it would abort on a file that it finds empty, and fail every handshake while the
// key and the certificate do not match.
class TlsFiles {
 public:
  explicit TlsFiles(const AccessConfig& access);

  // The path of the certificate chain and its key, in one file.
  std::string key_pair() const;
  // Empty if clients need no certificate.
  std::string authorities() const;

 private:
  void renew();
  void watch(const std::stop_token& stop);

  const AccessConfig& access_;
  const FileDescriptor key_pair_;
  const FileDescriptor authorities_;
  std::jthread watcher_;
};

}  // namespace pointserve::server
