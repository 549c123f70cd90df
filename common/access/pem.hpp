#pragma once

#include <ctime>
#include <filesystem>
#include <string>

// Reads the files of TLS, and throws what is wrong with them. gRPC would only fail each handshake.
namespace pointserve::access {

// At least one of the certificates is valid now.
std::string read_authorities(const std::filesystem::path& path);

struct KeyPair {
  std::string certificate_chain;
  std::string private_key;
  std::time_t expiry = 0;  // Of the first certificate.
};

// The first certificate is valid now, and the key is its own.
KeyPair read_key_pair(const std::filesystem::path& certificate, const std::filesystem::path& key);

}  // namespace pointserve::access
