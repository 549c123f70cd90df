#pragma once

namespace CLI {
class App;
}

namespace pointserve::cli {

// The group of the subcommands that are a filter's steps.
constexpr const char* kStepsGroup = "Steps";

// Lays out the --help of `app`, and of the commands that it gets later, within 100 columns.
void use_our_help(CLI::App& app);

}  // namespace pointserve::cli
