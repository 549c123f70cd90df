#include "common/io/bin.hpp"

#include "common/io/cloud.hpp"
#include "common/io/error.hpp"

namespace pointserve::io {
namespace {

v1::PointCloud parse_floats(std::string file, std::initializer_list<std::string_view> names) {
  v1::PointCloud cloud;
  for (const std::string_view name : names) append_field(cloud, name, v1::SCALAR_TYPE_FLOAT32);
  if (file.size() % cloud.point_step() != 0) {
    fail(
        "{} bytes is not a whole number of {}-byte points; the file is cut short, or misnamed: "
        ".bin has four floats a point and .pcd.bin five",
        file.size(), cloud.point_step());
  }
  const size_t points = file.size() / cloud.point_step();
  if (points > UINT32_MAX) fail("a cloud holds at most {} points; split the file", UINT32_MAX);
  cloud.set_width(points);
  cloud.set_height(1);
  cloud.mutable_buffer()->set_data(std::move(file));
  return cloud;
}

}  // namespace

v1::PointCloud parse_kitti_bin(std::string file) {
  return parse_floats(std::move(file), {"x", "y", "z", "intensity"});
}

v1::PointCloud parse_nuscenes_bin(std::string file) {
  return parse_floats(std::move(file), {"x", "y", "z", "intensity", "ring"});
}

}  // namespace pointserve::io
