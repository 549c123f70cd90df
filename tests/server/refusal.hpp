#pragma once

#include <gmock/gmock.h>

#include "server/core/error.hpp"

namespace pointserve::server {

// Matches an Error.
inline auto is_error(Code code, const std::string& text = "") {
  return testing::AllOf(testing::Property(&Error::code, code),
                        testing::Property(&Error::what, testing::HasSubstr(text)));
}

}  // namespace pointserve::server

#define EXPECT_REFUSED(statement, ...) \
  EXPECT_THAT([&] { statement; }, testing::Throws<Error>(is_error(__VA_ARGS__)))
