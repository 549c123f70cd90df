#pragma once

#include <filesystem>

#include "client/cli/session.hpp"
#include "common/io/format.hpp"

namespace pointserve::cli {

// Warns if the options name columns that the file has no use for.
io::CloudFile read_cloud_input(const std::filesystem::path& file, const GlobalOptions& options);

// Likewise, or a PNG as a depth image from the camera that the options describe.
io::CloudFile read_input_file(const std::filesystem::path& file, const GlobalOptions& options);
v1::PointCloud read_input(const std::filesystem::path& file, const GlobalOptions& options);

// With each folder replaced by its frames, in the order of their numbers.
std::vector<std::string> with_folders_opened(const std::vector<std::string>& paths);

// Throws if one is missing, so that a long run need not fail part-way.
void require_files(const std::vector<std::string>& paths);

}  // namespace pointserve::cli
