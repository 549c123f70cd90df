#pragma once

#include <array>
#include <filesystem>
#include <mutex>
#include <thread>
#include <vector>

#include "server/access/gate.hpp"

namespace pointserve::server {

// The tokens of the two files, which are read again every second. Thread-safe.
class Tokens {
 public:
  // Either path may be empty. Throws if a file cannot be read, or holds no token.
  Tokens(const std::filesystem::path& users, const std::filesystem::path& admins);

  // Throws UNAUTHENTICATED. Its time does not depend on how close the token is to any that is
  // known.
  Identity holder(std::string_view token) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  struct File {
    const char* flag;
    std::filesystem::path path;
    bool admin;
    std::vector<Digest> digests;
  };

  static Digest digest_of(std::string_view token);
  void take(File& file, const std::vector<std::string>& tokens);

  mutable std::mutex mutex_;  // For the digests.
  std::vector<File> files_;
  std::vector<std::jthread> rereaders_;
};

}  // namespace pointserve::server
