#include "gpu/runtime/error.hpp"

#include <fmt/core.h>

#include <cmath>

namespace pointserve::gpu {

std::string show(double value) {
  return fmt::format("{}", value);
}

void require_positive(const char* name, double value) {
  if (!std::isfinite(value) || value <= 0) {
    throw InvalidArgument(fmt::format("{} is {}; it must be a finite number above 0", name, value));
  }
}

void require_length(const char* name, double value) {
  require_positive(name, value);
  require_between(name, value, 1 / kLongestLength, kLongestLength);
}

void require_between(const char* name, double value, double lowest, double highest) {
  if (!(value >= lowest && value <= highest)) {
    throw InvalidArgument(
        fmt::format("{} is {}; it must be from {} to {}", name, value, lowest, highest));
  }
}

}  // namespace pointserve::gpu
