#include "server/access/tls_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include "common/access/pem.hpp"
#include "server/access/rereader.hpp"
#include "server/core/error.hpp"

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
  const auto keep = [this](const char* flag, const std::vector<std::filesystem::path>& files,
                           const std::function<void()>& copy) {
    within(flag, copy);
    rereaders_.push_back(start_rereading(flag, files, copy));
  };
  keep("--tls-cert and --tls-key", {access.tls_cert, access.tls_key}, [this] { copy_key_pair(); });
  if (access.tls_client_ca.empty()) return;
  keep("--tls-client-ca", {access.tls_client_ca}, [this] { copy_authorities(); });
}

std::string TlsFiles::key_pair() const {
  return path_of(key_pair_);
}

std::string TlsFiles::authorities() const {
  return access_.tls_client_ca.empty() ? "" : path_of(authorities_);
}

void TlsFiles::copy_key_pair() {
  const access::KeyPair pair = access::read_key_pair(access_.tls_cert, access_.tls_key);
  replace(key_pair_, pair.certificate_chain + "\n" + pair.private_key);
  expiry_ = pair.expiry;
}

void TlsFiles::copy_authorities() {
  replace(authorities_, access::read_authorities(access_.tls_client_ca));
}

}  // namespace pointserve::server
