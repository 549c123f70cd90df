#pragma once

#include <filesystem>

#include "common/io/pcd.hpp"
#include "pointserve/v1/cloud.pb.h"

// Cloud files, in the format that the name's ending gives. Errors are std::runtime_error and name
// the file.
namespace pointserve::io {

v1::PointCloud read_cloud(const std::filesystem::path& path);

// Never leaves a partial file.
void write_cloud(const std::filesystem::path& path, const v1::PointCloud& cloud,
                 Encoding encoding = Encoding::kBinary);

// Throws if the name is not that of a format that can be written, so that a caller can refuse
// before it does the work.
void require_writable_format(const std::filesystem::path& path);

}  // namespace pointserve::io
