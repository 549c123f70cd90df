#pragma once

#include <string>

#include "pointserve/v1/cloud.pb.h"

// PCL's Point Cloud Data format.
namespace pointserve::io {

enum class Encoding { kBinary, kAscii, kCompressed };

// Any version and encoding. Padding fields, named "_", become gaps in the point.
v1::PointCloud parse_pcd(std::string file);

// Version 0.7, with every field and no gaps. A cloud with an origin gets float64 coordinates.
std::string serialize_pcd(const v1::PointCloud& cloud, Encoding encoding = Encoding::kBinary);

}  // namespace pointserve::io
