#pragma once

#include <filesystem>

#include "client/cli/session.hpp"
#include "pointserve/v1/cloud.pb.h"

namespace pointserve::cli {

// A cloud file, or a PNG as a depth image from the camera that the options describe.
v1::PointCloud read_input(const std::filesystem::path& file, const GlobalOptions& options);

}  // namespace pointserve::cli
