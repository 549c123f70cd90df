#pragma once

#include "server/config.hpp"

namespace pointserve::server {

// Throws if the access flags are incomplete, or if an address would open the server to more than
// was asked for.
void review_access(const Config& config);

}  // namespace pointserve::server
