#include "server/frame/caller.hpp"

#include "pointserve/v1/buffer.pb.h"
#include "server/core/error.hpp"

namespace pointserve::server {

SharedBytes Caller::resolve(const v1::SharedRegion& region) const {
  if (leases == nullptr) {
    throw invalid(
        "shared memory cannot be used over gRPC; send the frame on the local socket that holds the "
        "lease");
  }
  return leases->region(region.lease(), region.offset(), region.size());
}

}  // namespace pointserve::server
