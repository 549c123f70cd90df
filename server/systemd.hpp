#pragma once

#include <string_view>

namespace pointserve::server {

// Sends a state, such as "READY=1", to the service manager, if one has asked for that.
void notify_systemd(std::string_view state);

}  // namespace pointserve::server
