#include "client/cli/batch.hpp"

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "client/cli/failed_files.hpp"
#include "client/cli/input_file.hpp"
#include "client/cli/progress_line.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/error.hpp"
#include "common/io/file.hpp"
#include "common/io/text.hpp"

namespace pointserve::cli {
namespace {

namespace fs = std::filesystem;

// After this many in a row, the fault is the command's and not the files'.
constexpr size_t kMostFailuresInARow = 10;

bool server_is_gone(const std::runtime_error& error) {
  const auto* refusal = dynamic_cast<const client::Error*>(&error);
  return refusal != nullptr && refusal->code() == client::Code::kUnavailable;
}

}  // namespace

bool names_folder(const fs::path& output) {
  return !output.empty() && (!output.has_extension() || fs::is_directory(output));
}

Batch::Batch(std::vector<std::string> inputs, fs::path folder, std::string format,
             const io::WriteOptions& options)
    : inputs_(std::move(inputs)), folder_(std::move(folder)) {
  if (format.empty()) format = "pcd";
  if (!format.starts_with('.')) format.insert(0, 1, '.');
  if (format.find('/') != std::string::npos) io::fail("--format takes an ending, such as ply");

  require_files(inputs_);
  std::set<fs::path> sources;
  for (const std::string& input : inputs_) sources.insert(fs::weakly_canonical(input));
  std::map<std::string, std::string> input_of;  // in lower case, as some file systems compare names
  for (const std::string& input : inputs_) {
    const fs::path& output = outputs_.emplace_back(folder_ / (io::cloud_stem(input) + format));
    io::require_writable_format(output, options);
    const fs::path target = fs::weakly_canonical(fs::absolute(output));
    if (sources.contains(target)) {
      io::fail("{} is an input, and would be replaced; name another folder", output.string());
    }
    const auto [other, is_new] = input_of.emplace(io::lower_case(target.string()), input);
    if (!is_new) {
      io::fail("{} and {} would both become {}; run them into different folders", other->second,
               input, output.string());
    }
  }
}

Report Batch::run(const std::function<size_t(size_t)>& write) const {
  const bool is_new = io::make_folder(folder_);
  std::vector<FailedFiles::Failure> failures;
  size_t written = 0;
  size_t points = 0;
  const ProgressLine line(inputs_.size(), "files");
  for (size_t i = 0, in_a_row = 0; i < inputs_.size() && in_a_row < kMostFailuresInARow; ++i) {
    line.update(i, failures.empty() ? "" : fmt::format(", {} failed", failures.size()));
    try {
      points += write(i);
      ++written;
      in_a_row = 0;
    } catch (const std::runtime_error& error) {
      failures.push_back({inputs_[i], std::current_exception()});
      if (server_is_gone(error)) break;
      ++in_a_row;
    }
  }
  if (is_new && written == 0) fs::remove(folder_);
  if (!failures.empty()) {
    throw FailedFiles(failures,
                      fmt::format(" ({} of {} files were written)", written, inputs_.size()));
  }
  return {{"files", written}, {"points", points}, {"folder", folder_.string()}};
}

}  // namespace pointserve::cli
