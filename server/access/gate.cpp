#include "server/access/gate.hpp"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "server/access/review.hpp"
#include "server/access/tls_files.hpp"
#include "server/access/tokens.hpp"
#include "server/core/error.hpp"
#include "server/core/text.hpp"

namespace pointserve::server {
namespace {

constexpr std::size_t kMaxNameBytes = 512;
constexpr std::chrono::minutes kPassLife{1};

// A pass is a signature, and what it signs: when it expires, and a name.
constexpr std::size_t kSignatureBytes = SHA256_DIGEST_LENGTH;
using Expiry = std::array<char, sizeof(Clock::time_point)>;

Error unauthenticated(std::string_view message) {
  return {Code::kUnauthenticated, message};
}

std::string_view bearer_token(std::string_view header) {
  constexpr std::string_view kScheme = "bearer ";
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  if (!std::ranges::equal(header.substr(0, kScheme.size()), kScheme, {}, lower)) {
    throw unauthenticated(
        "this server needs a token: give the client --token-file, or send the header "
        "'authorization: Bearer TOKEN'");
  }
  return header.substr(kScheme.size());
}

std::string sign(const std::string& key, std::string_view text) {
  std::array<unsigned char, kSignatureBytes> signature{};
  if (HMAC(EVP_sha256(), key.data(), key.size(),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), signature.data(),
           nullptr) == nullptr) {
    throw Error(Code::kInternal, "OpenSSL failed to sign a pass");
  }
  return {signature.begin(), signature.end()};
}

}  // namespace

Gate::Gate(const Config& config) : access_(config.access), pass_key_(random_token()) {
  review_access(config);
  if (access_.has_tls()) tls_ = std::make_unique<TlsFiles>(access_);
  if (!access_.token_file.empty() || !access_.admin_token_file.empty()) {
    tokens_ = std::make_unique<Tokens>(access_.token_file, access_.admin_token_file);
  }
}

Gate::~Gate() = default;

Identity Gate::identify(const Credentials& credentials) const {
  if (!access_.checks_clients()) return {.admin = true};

  Identity identity;
  if (const auto& names = credentials.certificate_names; !access_.tls_client_ca.empty()) {
    if (names.empty()) throw unauthenticated("the client's certificate has no name; give it one");
    identity = {"certificate " + printable(names.front(), kMaxNameBytes),
                std::ranges::find_first_of(names, access_.admin_clients) != names.end()};
  }
  // Beside certificates, the admins' tokens alone are needed only for their right.
  const bool needs_token = identity.name.empty() || !access_.token_file.empty();
  if (needs_token || (tokens_ && !credentials.authorization.empty())) {
    const Identity holder = tokens_->holder(bearer_token(credentials.authorization));
    identity = {holder.name, holder.admin || identity.admin};
  }
  return identity;
}

std::string Gate::issue_pass(const std::string& name, Clock::time_point now) const {
  const auto expiry = std::bit_cast<Expiry>(Clock::time_point(now + kPassLife));
  const std::string text = std::string(expiry.begin(), expiry.end()) + name;
  return sign(pass_key_, text) + text;
}

std::string Gate::redeem_pass(std::string_view pass, Clock::time_point now) const {
  Expiry expiry{};
  if (pass.size() > kSignatureBytes + expiry.size()) {
    const std::string_view signature = pass.substr(0, kSignatureBytes);
    const std::string_view text = pass.substr(kSignatureBytes);
    text.copy(expiry.data(), expiry.size());
    if (CRYPTO_memcmp(sign(pass_key_, text).data(), signature.data(), signature.size()) == 0 &&
        now <= std::bit_cast<Clock::time_point>(expiry)) {
      return std::string(text.substr(expiry.size()));
    }
  }
  throw unauthenticated(
      "this server checks its clients, so a connection must start with a fresh pass from Status");
}

}  // namespace pointserve::server
