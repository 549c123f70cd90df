#pragma once

#include <atomic>
#include <ctime>
#include <string>
#include <thread>
#include <vector>

#include "common/file_descriptor.hpp"
#include "server/config.hpp"

namespace pointserve::server {

// Copies in memory of the files of TLS, renewed every second while the originals are usable. gRPC
// watches these: it would abort on a file that it finds empty, and fail every handshake while the
// key and the certificate do not match.
class TlsFiles {
 public:
  // Throws if a file is unusable.
  explicit TlsFiles(const AccessConfig& access);

  // The path of the certificate chain and its key, in one file.
  std::string key_pair() const;
  // Empty if clients need no certificate.
  std::string authorities() const;
  // Of the certificate being served.
  std::time_t expiry() const { return expiry_; }

 private:
  void copy_key_pair();
  void copy_authorities();

  const AccessConfig& access_;
  const FileDescriptor key_pair_;
  const FileDescriptor authorities_;
  std::atomic<std::time_t> expiry_ = 0;
  std::vector<std::jthread> rereaders_;
};

}  // namespace pointserve::server
