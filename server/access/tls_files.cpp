#include "server/access/tls_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <utility>

#include "common/access/pem.hpp"
#include "server/access/every_second.hpp"
#include "server/log.hpp"

namespace pointserve::server {
namespace {

FileDescriptor file_of(const std::string& text) {
  FileDescriptor file(check_errno(::memfd_create("tls", MFD_CLOEXEC), "memfd_create"));
  check_errno(::write(file.get(), text.data(), text.size()), "copying a file of TLS");
  return file;
}

// In one step, so that a reader finds the old text or the new.
void replace(const FileDescriptor& file, const std::string& text) {
  check_errno(::dup3(file_of(text).get(), file.get(), O_CLOEXEC), "dup3");
}

std::string path_of(const FileDescriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.get());
}

}  // namespace

TlsFiles::TlsFiles(const AccessConfig& access)
    : access_(access), key_pair_(file_of("")), authorities_(file_of("")) {
  renew();
  watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

std::string TlsFiles::key_pair() const {
  return path_of(key_pair_);
}

std::string TlsFiles::authorities() const {
  return access_.tls_client_ca.empty() ? "" : path_of(authorities_);
}

void TlsFiles::renew() {
  const access::KeyPair pair = access::read_key_pair(access_.tls_cert, access_.tls_key);
  replace(key_pair_, pair.certificate_chain + "\n" + pair.private_key);
  if (access_.tls_client_ca.empty()) return;
  replace(authorities_, access::read_authorities(access_.tls_client_ca));
}

void TlsFiles::watch(const std::stop_token& stop) {
  bool failing = false;
  every_second(stop, [&] {
    try {
      renew();
      failing = false;
    } catch (const std::exception& error) {
      if (std::exchange(failing, true)) return;
      log::warn(fmt::format("TLS goes on with its last usable files: {}", error.what()));
    }
  });
}

}  // namespace pointserve::server
