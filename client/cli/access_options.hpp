#pragma once

#include "client/lib/options.hpp"

namespace CLI {
class App;
}

namespace pointserve::cli {

// An option that is given replaces what `options` has from the environment.
void add_access_options(CLI::App& app, client::Options& options);

}  // namespace pointserve::cli
