#pragma once

#include <string>

#include "common/io/format.hpp"

// The headerless files of driving data sets: a float32 for each column of each point.
namespace pointserve::io {

// x, y, z and intensity.
Names kitti_columns();
// The same, and ring.
Names nuscenes_columns();

// Throws if the values are clearly not float32 in that many columns, though the size may fit.
void require_layout(std::string_view file, size_t columns);

CloudFile parse_bin(std::string file, const Names& columns);

// Nothing in such a file tells a reader its columns, so they are the `usual` ones of its name
// unless the options choose others. It throws rather than drop a field or move a point by a
// millimetre.
std::string serialize_bin(const v1::PointCloud& cloud, const WriteOptions& options,
                          const Names& usual, Warnings& warnings);

}  // namespace pointserve::io
