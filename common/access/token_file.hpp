#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace pointserve::access {

// One token a line; blank lines and those that start with # are skipped. No error quotes the file.
std::vector<std::string> read_tokens(const std::filesystem::path& path);

// The same, and throws if there is none.
std::vector<std::string> require_tokens(const std::filesystem::path& path);

}  // namespace pointserve::access
