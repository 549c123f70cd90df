#pragma once

#include <iterator>

#include "common/temporary_folder.hpp"

namespace pointserve::test {

// A folder for one test's files.
class Scratch : public TemporaryFolder {
 public:
  std::string operator/(const std::string& name) const { return path() / name; }

  // Files and folders directly inside, hidden ones included.
  auto entries() const { return std::distance(std::filesystem::directory_iterator(path()), {}); }
};

}  // namespace pointserve::test
