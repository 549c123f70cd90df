#pragma once

#include <string>

#include "pointserve/v1/cloud.pb.h"

namespace pointserve::io {

// The vertices of a PLY file in any of its three encodings. Their scalar properties become fields;
// lists, faces and other elements are left out.
v1::PointCloud parse_ply(std::string file);

}  // namespace pointserve::io
