#pragma once

#include <filesystem>

#include "client/cli/session.hpp"
#include "common/io/format.hpp"

namespace pointserve::cli {

io::CloudFile read_cloud_input(const std::filesystem::path& file, const GlobalOptions& options);

// Likewise, or a PNG as a depth image from the camera that the options describe.
io::CloudFile read_input_file(const std::filesystem::path& file, const GlobalOptions& options);
v1::PointCloud read_input(const std::filesystem::path& file, const GlobalOptions& options);

}  // namespace pointserve::cli
