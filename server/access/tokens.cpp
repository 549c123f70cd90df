#include "server/access/tokens.hpp"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>

#include "common/access/token_file.hpp"
#include "server/access/rereader.hpp"
#include "server/core/error.hpp"
#include "server/log.hpp"

namespace pointserve::server {
namespace {

constexpr std::size_t kShortestGoodToken = 16;

}  // namespace

Tokens::Tokens(const std::filesystem::path& users, const std::filesystem::path& admins)
    : files_{{"--token-file", users, false}, {"--admin-token-file", admins, true}} {
  std::erase_if(files_, [](const File& file) { return file.path.empty(); });
  for (File& file : files_) {
    const auto tokens = within(file.flag, [&] { return access::require_tokens(file.path); });
    if (std::ranges::min(tokens, {}, &std::string::size).size() < kShortestGoodToken) {
      log::warn(fmt::format("{}: a token of under {} characters can be guessed", file.flag,
                            kShortestGoodToken));
    }
    take(file, tokens);
    // An empty file is no mistake later on: it withdraws every token.
    rereaders_.push_back(start_rereading(
        file.flag, {file.path}, [this, &file] { take(file, access::read_tokens(file.path)); }));
  }
}

Identity Tokens::holder(std::string_view token) const {
  const Digest digest = digest_of(token);
  bool known = false;
  bool admin = false;
  {
    const std::scoped_lock lock(mutex_);
    for (const File& file : files_) {
      for (const Digest& each : file.digests) {
        const bool same = CRYPTO_memcmp(each.data(), digest.data(), digest.size()) == 0;
        known |= same;
        admin |= same && file.admin;
      }
    }
  }
  std::string name = "token ";
  for (std::size_t i = 0; i < 6; ++i) name += fmt::format("{:02x}", digest[i]);
  if (known) return {name, admin};
  throw Error(Code::kUnauthenticated,
              fmt::format("the token is not, or is no longer, one of this server's ({})", name));
}

Tokens::Digest Tokens::digest_of(std::string_view token) {
  Digest digest{};
  if (SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data()) ==
      nullptr) {
    throw Error(Code::kInternal, "OpenSSL failed to hash a token");
  }
  return digest;
}

void Tokens::take(File& file, const std::vector<std::string>& tokens) {
  std::vector<Digest> digests(tokens.size());
  std::ranges::transform(tokens, digests.begin(), digest_of);
  const std::scoped_lock lock(mutex_);
  file.digests = std::move(digests);
}

}  // namespace pointserve::server
