#pragma once

#include <filesystem>
#include <string_view>

namespace pointserve::test {

// A file of the sample data, which POINTSERVE_TEST_DATA locates.
std::filesystem::path data_path(std::string_view relative);

}  // namespace pointserve::test

#define SKIP_WITHOUT_DATA()                                        \
  if (!std::filesystem::exists(::pointserve::test::data_path(""))) \
  GTEST_SKIP() << "skipped: no sample data; set POINTSERVE_TEST_DATA"
