#pragma once

#include "client/cli/commands.hpp"

namespace pointserve::cli {

// odometry and track, which read and send one file at a time.
void add_tracking_commands(CLI::App& parent, const GlobalOptions& options);

// The same for bench: each reads all of its files into one request, and calls `handle`.
void add_tracking_commands(CLI::App& parent, const GlobalOptions& options,
                           const RequestHandler& handle);

}  // namespace pointserve::cli
