#pragma once

#include <stdexcept>

namespace pointserve::wire {

// The message is not valid.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The message is above a limit, which the text names.
struct TooLarge : Error {
  using Error::Error;
};

}  // namespace pointserve::wire
