#pragma once

#include <functional>

#include "client/cli/requests.hpp"

namespace CLI {
class App;
}

// The commands' syntax. `options` is filled by the same parse, before any command runs.
namespace pointserve::cli {

enum class Output { kRequired, kOptional };
using RequestHandler = std::function<void(Request)>;

// The commands that send a frame. The one chosen builds its request and calls `handle`.
void add_request_commands(CLI::App& parent, const GlobalOptions& options, Output output,
                          const RequestHandler& handle);

// odometry and track, which read and send one file at a time.
void add_tracking_commands(CLI::App& parent, const GlobalOptions& options);
// The same for bench: each reads all of its files into one request, and calls `handle`.
void add_tracking_commands(CLI::App& parent, const GlobalOptions& options,
                           const RequestHandler& handle);

// info, convert and plot.
void add_cloud_commands(CLI::App& parent, const GlobalOptions& options);
void add_simulate_command(CLI::App& parent, const GlobalOptions& options);
// status, model and map.
void add_server_commands(CLI::App& parent, const GlobalOptions& options);
void add_bench_command(CLI::App& parent, const GlobalOptions& options);

}  // namespace pointserve::cli
