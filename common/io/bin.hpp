#pragma once

#include <string>

#include "pointserve/v1/cloud.pb.h"

// The headerless float32 files of driving data sets.
namespace pointserve::io {

// x, y, z, intensity.
v1::PointCloud parse_kitti_bin(std::string file);
// x, y, z, intensity, ring.
v1::PointCloud parse_nuscenes_bin(std::string file);

}  // namespace pointserve::io
