#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "pointserve/v1/cloud.pb.h"

// What the readers and writers of all cloud formats have in common.
namespace pointserve::io {

using Names = std::vector<std::string>;
// Sentences for the user, about what a file does not hold as it was given.
using Warnings = std::vector<std::string>;

// PCD's pose of the sensor: x, y, z, then a quaternion as w, x, y, z.
using Viewpoint = std::array<double, 7>;
inline constexpr Viewpoint kNoViewpoint{0, 0, 0, 1, 0, 0, 0};

struct CloudFile {
  v1::PointCloud cloud;
  Viewpoint viewpoint = kNoViewpoint;
  // What else the file holds, such as "element face (12)".
  Names left_out;
  // If so, names given for its columns were not used.
  bool names_its_fields = false;
};

enum class Encoding { kBinary, kAscii, kCompressed };

struct WriteOptions {
  Encoding encoding = Encoding::kBinary;
  // The fields to write, in this order; all if empty.
  Names fields;
  Viewpoint viewpoint = kNoViewpoint;
  // For write_cloud: round x, y, z and the normals to float32.
  bool float32 = false;
};

}  // namespace pointserve::io
