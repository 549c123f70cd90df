#include "common/access/address.hpp"

#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <memory>
#include <ranges>

namespace pointserve::access {
namespace {

using Resolved = std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)>;

// Null if it does not resolve.
Resolved resolve(const std::string& host, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const bool resolved = ::getaddrinfo(host.c_str(), nullptr, &hints, &found) == 0;
  return {resolved ? found : nullptr, ::freeaddrinfo};
}

bool is_loopback_ip(const sockaddr& address) {
  if (address.sa_family == AF_INET) {
    return ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr) >> 24 ==
           IN_LOOPBACKNET;
  }
  const in6_addr& ip = reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&ip) ||
         (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr[12] == IN_LOOPBACKNET);
}

bool is_loopback_host(const std::string& host) {
  const Resolved resolved = resolve(host, 0);
  for (const addrinfo* each = resolved.get(); each != nullptr; each = each->ai_next) {
    if (!is_loopback_ip(*each->ai_addr)) return false;
  }
  return resolved != nullptr;
}

std::string_view host_of(std::string_view address) {
  if (address.starts_with('[')) return address.substr(1, address.find(']') - 1);
  // More colons than one make a bare IPv6 address.
  return std::ranges::count(address, ':') == 1 ? address.substr(0, address.find(':')) : address;
}

}  // namespace

std::vector<std::string> hosts_of(std::string_view address) {
  if (address.starts_with("unix:") || address.starts_with("unix-abstract:")) return {};
  for (const std::string_view scheme : {"dns:///", "dns:", "ipv4:", "ipv6:"}) {
    if (address.starts_with(scheme)) address.remove_prefix(scheme.size());
  }
  if (address.empty()) return {""};
  std::vector<std::string> hosts;
  for (const auto each : std::views::split(address, ',')) {
    hosts.emplace_back(host_of({each.begin(), each.end()}));
  }
  return hosts;
}

bool is_loopback(std::string_view address) {
  return std::ranges::all_of(hosts_of(address), is_loopback_host);
}

bool may_be_several(std::string_view address) {
  const std::vector<std::string> hosts = hosts_of(address);
  if (hosts.size() != 1) return !hosts.empty();
  return hosts.front() != "localhost" && !resolve(hosts.front(), AI_NUMERICHOST);
}

}  // namespace pointserve::access
