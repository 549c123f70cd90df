#pragma once

#include <string>

#include "server/core/leases.hpp"

namespace pointserve::v1 {
class SharedRegion;
}

namespace pointserve::server {

// Who sent a frame.
struct Caller {
  // The client whose quotas it uses. Printable.
  std::string name;
  // Null over gRPC.
  const Leases* leases = nullptr;
  // Whose trackers it may use. Empty, and so the same for all, if the server checks no clients.
  std::string identity;

  // Throws unless the region lies within one of the caller's leases.
  SharedBytes resolve(const v1::SharedRegion& region) const;
};

}  // namespace pointserve::server
