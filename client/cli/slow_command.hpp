#pragma once

#include <string>

namespace CLI {
class App;
}

namespace pointserve::v1 {
class ListSlowRequestsResponse;
}

namespace pointserve::cli {

struct GlobalOptions;

void add_slow_command(CLI::App& parent, const GlobalOptions& options);

// Why each frame was late, in plain words.
std::string explain(const v1::ListSlowRequestsResponse& slow);

}  // namespace pointserve::cli
