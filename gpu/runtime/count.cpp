#include "gpu/runtime/count.hpp"

#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {

uint32_t Count::checked(size_t capacity) {
  if (capacity > kLimit) {
    throw LimitExceeded("the request makes " + std::to_string(capacity) +
                        " work items, above the fixed limit of 2^31; send fewer points");
  }
  return static_cast<uint32_t>(capacity);
}

}  // namespace pointserve::gpu
