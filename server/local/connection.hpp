#pragma once

#include "common/local_socket.hpp"

namespace pointserve::server {

class Backend;
class Quota;

// Whether the peer is root, or has this process's user or group.
bool is_trusted(const ucred& peer);

// Answers the requests of local.proto on this thread, until the connection ends. Its leases end
// with it.
void serve_connection(Backend& backend, Quota& connections, wire::LocalSocket& socket) noexcept;

}  // namespace pointserve::server
