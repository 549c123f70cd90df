#pragma once

namespace CLI {
class App;
}

namespace pointserve::server {

struct AccessConfig;

void add_access_flags(CLI::App& app, AccessConfig& access);

}  // namespace pointserve::server
