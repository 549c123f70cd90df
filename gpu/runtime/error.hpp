#pragma once

#include <stdexcept>
#include <string>

namespace pointserve::gpu {

// What the caller asked for makes no sense. The message names the field and the fix.
struct InvalidArgument : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The work is valid but needs more than a limit allows. The message names the limit.
struct LimitExceeded : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The device failed. Its context may be poisoned, so nothing more should be run on it.
struct DeviceFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A number as a message shows it: "0.1", not "0.100000".
std::string show(double value);

// Throws unless `value` is finite and above zero.
void require_positive(const char* name, double value);

// Lengths beyond this, or below its inverse, have squares that float32 cannot hold.
inline constexpr double kLongestLength = 1e18;

// Throws unless `value` is such a length.
void require_length(const char* name, double value);

// Throws unless `value` lies in [lowest, highest].
void require_between(const char* name, double value, double lowest, double highest);

}  // namespace pointserve::gpu
