#pragma once

#include <string>

#include "client/cli/session.hpp"

namespace CLI {
class App;
}

namespace pointserve::cli {

void add_plot_command(CLI::App& parent, const GlobalOptions& options);

// --plot, for a command that can also draw `what`.
void add_plot_option(CLI::App& command, std::string& file, const std::string& what);

}  // namespace pointserve::cli
