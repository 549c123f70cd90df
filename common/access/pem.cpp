#include "common/access/pem.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "common/io/error.hpp"
#include "common/io/file.hpp"

namespace pointserve::access {
namespace {

namespace fs = std::filesystem;

struct Free {
  void operator()(BIO* source) const { BIO_free(source); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(X509* certificate) const { X509_free(certificate); }
};
template <class T>
using Owned = std::unique_ptr<T, Free>;

Owned<BIO> source_of(const std::string& text) {
  return Owned<BIO>(BIO_new_mem_buf(text.data(), text.size()));
}

std::vector<Owned<X509>> parse_certificates(const std::string& text, const fs::path& path) {
  const Owned<BIO> source = source_of(text);
  std::vector<Owned<X509>> certificates;
  while (X509* next = PEM_read_bio_X509(source.get(), nullptr, nullptr, nullptr)) {
    certificates.emplace_back(next);
  }
  // The end of the text counts as an error, which gRPC would later take for its own.
  ERR_clear_error();
  if (certificates.empty()) {
    io::fail("{} holds no certificate in PEM form (-----BEGIN CERTIFICATE-----)", path.string());
  }
  return certificates;
}

Owned<EVP_PKEY> parse_key(const std::string& text, const fs::path& path) {
  const auto ask_nobody = [](char*, int, int, void*) { return -1; };
  Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(source_of(text).get(), nullptr, ask_nobody, nullptr));
  if (!key) io::fail("{} holds no private key in PEM form without a passphrase", path.string());
  return key;
}

std::tm parts_of(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return parts;
}

std::string show(const ASN1_TIME* time) {
  const std::tm parts = parts_of(time);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T UTC", &parts)};
}

// Empty if it is valid now.
std::string why_invalid(const Owned<X509>& certificate) {
  const ASN1_TIME* start = X509_get0_notBefore(certificate.get());
  const ASN1_TIME* end = X509_get0_notAfter(certificate.get());
  if (X509_cmp_current_time(end) < 0) return "expired on " + show(end) + "; renew it";
  if (X509_cmp_current_time(start) > 0) {
    return "is not valid until " + show(start) + "; check this machine's clock";
  }
  return "";
}

void require_valid(const Owned<X509>& certificate, const fs::path& path) {
  if (const std::string why = why_invalid(certificate); !why.empty()) {
    io::fail("the certificate in {} {}", path.string(), why);
  }
}

}  // namespace

std::string read_authorities(const fs::path& path) {
  std::string text = io::read_file(path);
  const auto certificates = parse_certificates(text, path);
  const auto is_valid = [](const Owned<X509>& each) { return why_invalid(each).empty(); };
  if (std::ranges::none_of(certificates, is_valid)) require_valid(certificates.front(), path);
  return text;
}

KeyPair read_key_pair(const fs::path& certificate, const fs::path& key) {
  KeyPair pair{io::read_file(certificate), io::read_file(key)};
  const auto chain = parse_certificates(pair.certificate_chain, certificate);
  require_valid(chain.front(), certificate);
  if (X509_check_private_key(chain.front().get(), parse_key(pair.private_key, key).get()) != 1) {
    io::fail("{} is not the key of the first certificate in {}", key.string(),
             certificate.string());
  }
  std::tm end = parts_of(X509_get0_notAfter(chain.front().get()));
  pair.expiry = ::timegm(&end);
  return pair;
}

}  // namespace pointserve::access
