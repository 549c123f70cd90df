#pragma once

// One thread's share of a primitive. Each takes its functor as a copy, which stores cannot alias.

#include <cstdint>

#include "gpu/runtime/host/vectorised.hpp"

namespace pointserve::gpu::host {

template <class Body>
POINTSERVE_VECTORISED void for_range(const Body body, std::uint32_t begin, std::uint32_t end) {
  for (std::uint32_t i = begin; i < end; ++i) body(i);
}

template <class Value, class Adder>
POINTSERVE_VECTORISED Value fold(const Adder adder, std::uint32_t begin, std::uint32_t end) {
  Value value{};
  for (std::uint32_t i = begin; i < end; ++i) {
    adder.add(value, i);
    asm volatile("");  // Or GCC fuses the inner loops of two items, and does not vectorise them.
  }
  return value;
}

}  // namespace pointserve::gpu::host
