#pragma once

#include <optional>

#include "server/config.hpp"

namespace pointserve::server {

// Nothing if the flags asked only for help or the version, which is then printed. Throws if they,
// or the file that --config names, are wrong. The log is set up on the way.
std::optional<Config> parse_flags(int argc, const char* const* argv);

}  // namespace pointserve::server
