#pragma once

#include <filesystem>
#include <memory>

#include "server/config_file/toml.hpp"

namespace pointserve::server {

struct WarmUp;

// One [[warm]] table of a file in `folder`.
std::shared_ptr<const WarmUp> read_warm_table(const toml::node& table,
                                              const std::filesystem::path& folder);

}  // namespace pointserve::server
