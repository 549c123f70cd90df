#include "tests/support/data.hpp"

#include <cstdlib>

namespace pointserve::test {

std::filesystem::path data_path(std::string_view relative) {
  const char* root = std::getenv("POINTSERVE_TEST_DATA");
  return std::filesystem::path(root != nullptr ? root : DEFAULT_TEST_DATA) / relative;
}

}  // namespace pointserve::test
