#pragma once

#include <filesystem>

#include "server/config.hpp"

namespace CLI {
class App;
}

namespace pointserve::server {

// Gives each key of a TOML file to the flag of that name, unless the command line has set it, and
// adds the [[warm]] tables to `config`. Throws, with the line at fault.
void apply_config_file(const std::filesystem::path& file, CLI::App& flags, Config& config);

}  // namespace pointserve::server
