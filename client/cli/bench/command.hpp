#pragma once

#include "client/cli/commands.hpp"

namespace pointserve::cli {

void add_bench_command(CLI::App& parent, const GlobalOptions& options);

}  // namespace pointserve::cli
