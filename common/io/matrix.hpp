#pragma once

#include <filesystem>
#include <string>

#include "pointserve/v1/geometry.pb.h"

namespace pointserve::io {

// Sixteen numbers row by row, or the first twelve as in KITTI's poses. Blanks, commas, semicolons,
// brackets and # comments may lie between them, so what NumPy, Eigen and MATLAB print is read.
v1::Pose parse_matrix(std::string text);
v1::Pose read_matrix(const std::filesystem::path& path);

// The first three rows on one line, as in KITTI's files of poses.
std::string serialize_kitti_pose(const v1::Pose& pose);

}  // namespace pointserve::io
