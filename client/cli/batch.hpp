#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "client/cli/report.hpp"
#include "common/io/format.hpp"

namespace pointserve::cli {

// An output that is a folder, ends in a slash or has no ending.
bool names_folder(const std::filesystem::path& output);

// Many inputs, each with an output of the same name in one folder.
class Batch {
 public:
  // `format` is an ending, "pcd" if empty. Throws if an input is missing, if two would have one
  // output, or if an output would replace an input.
  Batch(std::vector<std::string> inputs, std::filesystem::path folder, std::string format,
        const io::WriteOptions& options);

  const std::filesystem::path& output(size_t index) const { return outputs_[index]; }

  // Calls `write(index)` for each input, under a progress bar; it returns the points that it wrote.
  // A file that fails does not stop the others, but then this throws FailedFiles at the end.
  Report run(const std::function<size_t(size_t)>& write) const;

 private:
  std::vector<std::string> inputs_;
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> outputs_;
};

}  // namespace pointserve::cli
