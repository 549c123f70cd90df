#pragma once

#include "gpu/runtime/count.hpp"

namespace pointserve::gpu {

inline constexpr uint32_t kDescriptorBits = 256;

struct alignas(16) Descriptor {
  uint64_t words[kDescriptorBits / 64];
};

// On the device.
struct Descriptors {
  const Descriptor* items = nullptr;
  Count count;
};

POINTSERVE_HD uint32_t hamming_distance(const Descriptor& a, const Descriptor& b) {
  const uint64_t x = a.words[0] ^ b.words[0];
  const uint64_t y = a.words[1] ^ b.words[1];
  const uint64_t z = a.words[2] ^ b.words[2];
  const uint64_t w = a.words[3] ^ b.words[3];
#ifdef __CUDA_ARCH__
  // A GPU counts bits at a quarter of the rate of its logic, so three words are first added to two.
  return __popcll(x ^ y ^ z) + 2 * __popcll((x & y) | (z & (x | y))) + __popcll(w);
#else
  return __builtin_popcountll(x) + __builtin_popcountll(y) + __builtin_popcountll(z) +
         __builtin_popcountll(w);
#endif
}

}  // namespace pointserve::gpu
