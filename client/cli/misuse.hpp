#pragma once

#include <optional>
#include <string>

namespace CLI {
class App;
class ParseError;
}  // namespace CLI

// Says what is wrong with a command line in its own words. `app` has parsed it, or tried to.
namespace pointserve::cli {

// One line, with the fix or the --help to read.
std::string explain(const CLI::App& app, const CLI::ParseError& error);

// A misspelt step passes for a file's name, and so fails only later. Explains `failure` if that was
// its cause.
std::optional<std::string> blame_misspelt_step(const CLI::App& app, const std::string& failure);

// A server's refusal, with "voxel-grid" for steps[0] and "--min-points" for min_points.
std::string in_command_line_terms(const CLI::App& app, std::string refusal);

}  // namespace pointserve::cli
