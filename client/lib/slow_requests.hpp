#pragma once

#include "client/lib/client.hpp"
#include "pointserve/v1/slow.pb.h"

namespace pointserve::client {

// The server's slowest recent frames, the slowest first and 50 at most. Where the server
// checks its clients, this is for admins.
v1::ListSlowRequestsResponse slow_requests(const Client& client, std::uint32_t limit = 10);

}  // namespace pointserve::client
