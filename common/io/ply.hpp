#pragma once

#include <string>

#include "common/io/format.hpp"

namespace pointserve::io {

// The vertices of a PLY file in any of its three encodings. Their scalar properties become fields;
// lists, faces and other elements are left out.
CloudFile parse_ply(std::string file);

// Little-endian or ascii.
std::string serialize_ply(const v1::PointCloud& cloud, const WriteOptions& options = {});

}  // namespace pointserve::io
