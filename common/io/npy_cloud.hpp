#pragma once

#include <string>

#include "common/io/format.hpp"

// Clouds as NumPy arrays: of N points, or of height x width.
namespace pointserve::io {

// A structured array names its fields. The last axis of a plain one holds `columns`, or the usual.
CloudFile parse_npy_cloud(std::string file, const Names& columns = {});

// A plain array for x, y, z and perhaps intensity, if all have one type; otherwise a structured
// one.
std::string serialize_npy_cloud(const v1::PointCloud& cloud, const WriteOptions& options = {});

}  // namespace pointserve::io
