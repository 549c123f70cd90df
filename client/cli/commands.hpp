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

// status, info, convert, model and simulate.
void add_tool_commands(CLI::App& parent, const GlobalOptions& options);

// --encoding and --fields, for a command that writes a cloud.
void add_writing_options(CLI::App& command, io::WriteOptions& writing);
// --format, for one that writes a folder of clouds.
void add_format_option(CLI::App& command, std::string& format);

}  // namespace pointserve::cli
