#include "common/io/format_table.hpp"

#include "common/io/bin.hpp"
#include "common/io/float32.hpp"
#include "common/io/las.hpp"
#include "common/io/npy_cloud.hpp"
#include "common/io/pcd.hpp"
#include "common/io/ply.hpp"
#include "common/io/point_cloud2.hpp"
#include "common/io/table.hpp"

namespace pointserve::io {
namespace {

// A reader of files that name their own fields.
auto self_describing(CloudFile (*parse)(std::string)) {
  return [parse](std::string file, const Names& /*columns*/) {
    CloudFile result = parse(std::move(file));
    result.names_its_fields = true;
    return result;
  };
}

// A writer that either keeps every value or throws.
auto exact(std::string (*serialize)(const v1::PointCloud&, const WriteOptions&)) {
  return [serialize](const v1::PointCloud& cloud, const WriteOptions& options, Warnings&) {
    return serialize(cloud, options);
  };
}

std::string write_pcd(const v1::PointCloud& cloud, const WriteOptions& options,
                      Warnings& warnings) {
  if (could_be_float32(cloud)) {
    warnings.emplace_back(
        "x, y and z are float64, which PCL's point types and Open3D's read_point_cloud do not take "
        "from a PCD; for them, give --float32");
  }
  return serialize_pcd(cloud, options);
}

auto table(const std::vector<Names>& usual = {}) {
  return [usual](std::string file, const Names& columns) {
    return parse_table(std::move(file), columns, usual);
  };
}

Format floats(std::string_view ending, const Names& usual) {
  return {ending,
          [usual](std::string file, const Names& columns) {
            if (columns.empty()) require_layout(file, usual.size());
            return parse_bin(std::move(file), columns.empty() ? usual : columns);
          },
          [usual](const v1::PointCloud& cloud, const WriteOptions& options, Warnings& warnings) {
            return serialize_bin(cloud, options, usual, warnings);
          }};
}

}  // namespace

const std::vector<Format>& cloud_formats() {
  static const Names kColoured{"x", "y", "z", "red", "green", "blue"};
  static const std::vector<Format> formats{
      {".pcd", self_describing(parse_pcd), write_pcd,
       kGrid | kViewpoint | kDeskewMark | kAsText | kAsCompressed},
      {".ply", self_describing(parse_ply), exact(serialize_ply), kDeskewMark | kAsText},
      {".las", self_describing(parse_las)},
      {".npy", parse_npy_cloud, exact(serialize_npy_cloud), kGrid},
      floats(".pcd.bin", nuscenes_columns()),
      floats(".bin", kitti_columns()),
      {".csv", table(), exact(serialize_csv), kAsText},
      {".xyz", table(), exact(serialize_xyz), kAsText},
      {".txt", table(), exact(serialize_xyz), kAsText},
      {".tsv", table()},
      {".asc", table()},
      {".pts", table({kColoured, {"x", "y", "z", "intensity", "red", "green", "blue"}})},
      {".xyzrgb", table({kColoured})},
      {".xyzn", table({{"x", "y", "z", "normal_x", "normal_y", "normal_z"}})},
      {".cdr", self_describing(parse_ros2_message)},
      {".ros1", self_describing(parse_ros1_message)},
  };
  return formats;
}

}  // namespace pointserve::io
