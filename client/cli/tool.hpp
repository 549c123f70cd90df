#pragma once

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "client/cli/report.hpp"
#include "client/cli/session.hpp"

namespace pointserve::cli {

// A tool is a command that declares its options in describe(), and reports in run() once they are
// filled.
template <typename Tool>
void add_tool(CLI::App& parent, const char* name, const GlobalOptions& options) {
  const auto tool = std::make_shared<Tool>();
  CLI::App& command = *parent.add_subcommand(name);
  tool->describe(command);
  command.callback([tool, &options] { print(tool->run(options), options.json); });
}

}  // namespace pointserve::cli
