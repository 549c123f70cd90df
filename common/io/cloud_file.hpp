#pragma once

#include <filesystem>
#include <string_view>

#include "common/io/format.hpp"

// Cloud files, in the format that the name's ending gives. Errors are std::runtime_error and name
// the file.
namespace pointserve::io {

// x, y and z come back all float32 or all float64. `columns` names the values of a point in the
// formats that need not: text, .bin and a plain .npy.
CloudFile read_cloud_file(const std::filesystem::path& path, const Names& columns = {});
v1::PointCloud read_cloud(const std::filesystem::path& path, const Names& columns = {});

// From a user's "5" or "x,y,z,_,time", where _ leaves a column out.
Names parse_columns(std::string_view text);

// Never leaves a partial file. What the format cannot hold is either an error or a warning.
Warnings write_cloud(const std::filesystem::path& path, const v1::PointCloud& cloud,
                     const WriteOptions& options = {});

// Throws if the name is not that of a format that can be written in that encoding, so that a caller
// can refuse before it does the work.
void require_writable_format(const std::filesystem::path& path, const WriteOptions& options = {});

bool has_cloud_ending(const std::filesystem::path& path);

// The file's name without the ending that gives its format, which may be as long as ".pcd.bin".
std::string cloud_stem(const std::filesystem::path& path);

}  // namespace pointserve::io
