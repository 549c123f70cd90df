#pragma once

#include <string>

#include "common/io/format.hpp"

// PCL's Point Cloud Data format.
namespace pointserve::io {

// Any version and encoding. Padding fields, named "_", become gaps in the point.
CloudFile parse_pcd(std::string file);

// Version 0.7, with no gaps. A cloud with an origin gets float64 coordinates.
std::string serialize_pcd(const v1::PointCloud& cloud, const WriteOptions& options = {});

}  // namespace pointserve::io
