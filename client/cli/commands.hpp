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

// status, info, model and simulate.
void add_tool_commands(CLI::App& parent, const GlobalOptions& options);

// --encoding, for a command that writes a cloud.
void add_encoding_option(CLI::App& command, io::Encoding& encoding);

}  // namespace pointserve::cli
