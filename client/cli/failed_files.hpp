#pragma once

#include <exception>
#include <string>
#include <vector>

namespace pointserve::cli {

// Ends a run over many files. It keeps each cause as it was thrown, to be explained like any other.
struct FailedFiles : std::exception {
  struct Failure {
    std::string file;
    std::exception_ptr cause;
  };

  explicit FailedFiles(std::vector<Failure> all, std::string outcome = "")
      : failures(std::move(all)), remark(std::move(outcome)) {}

  std::vector<Failure> failures;
  // Follows the last of them.
  std::string remark;
};

}  // namespace pointserve::cli
