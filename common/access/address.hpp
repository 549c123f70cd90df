#pragma once

#include <string>
#include <string_view>
#include <vector>

// Addresses as gRPC writes them: HOST:PORT, unix:PATH, dns:///HOST:PORT, or a list such as
// ipv4:10.0.0.1:50151,10.0.0.2:50151.
namespace pointserve::access {

// Without brackets or ports. None for a Unix socket.
std::vector<std::string> hosts_of(std::string_view address);

// Whether it is a Unix socket, or all that it resolves to is loopback. False if it does not
// resolve.
bool is_loopback(std::string_view address);

// Whether it is a list, or a name that could resolve to more than one machine.
bool may_be_several(std::string_view address);

}  // namespace pointserve::access
