#pragma once

#include <string>

namespace pointserve::server {

// Removes the socket that a dead server left at `path`. Throws if a live one is listening there.
void remove_stale_socket(const std::string& path);

}  // namespace pointserve::server
