#include <gtest/gtest.h>

#include "common/io/cloud.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/npy.hpp"
#include "tests/support/data.hpp"

namespace pointserve::io {
namespace {

struct Sample {
  const char* file;
  size_t points;
  size_t finite;
  Position min;
  Position max;
};

// Files written by other programs, with the figures published beside them.
// clang-format off
constexpr Sample kSamples[] = {
    {"scans/cupcl_sample.pcd", 119978, 119978, {-93.954, -31.3, -34.016}, {95.908, 42.814, 3.49}},
    {"scans/kitti_00_000000.bin", 124668, 124668, {-78.087, -55.723, -11.557}, {77.967, 44.879, 2.825}},
    {"scans/kitti_00_000001.bin", 124605, 124605, {-79.161, -54.585, -11.296}, {79.741, 51.219, 2.817}},
    {"scans/nuscenes_lidar_top.pcd.bin", 34688, 34688, {-57.996, -96.29, -3.417}, {96.853, 98.592, 19.028}},
    {"scans/velodyne_vlp16.pcd", 14831, 14831, {-8.111, -12.551, -0.708}, {2.483, 8.116, 2.201}},
    {"pairs/cupcl/test_P.pcd", 7000, 7000, {-16.301, -71.044, -1.314}, {120.28, 90.095, 15.753}},
    {"pairs/cupcl/test_Q.pcd", 7000, 7000, {-16.566, -79.471, -4.989}, {123.308, 89.588, 16.861}},
    {"pairs/small_gicp/source.ply", 69792, 69792, {-23.759, -52.001, -3.021}, {18.48, 6.508, 9.173}},
    {"pairs/small_gicp/target.ply", 69088, 69088, {-23.337, -74.682, -2.957}, {19.025, 8.92, 10.796}},
    {"pairs/room/room_scan1.pcd", 112586, 112586, {-13.8, -6.493, -1.352}, {15.447, 7.98, 1.709}},
    {"pairs/room/room_scan2.pcd", 112624, 112624, {-12.552, -10.919, -1.718}, {12.299, 10.05, 1.882}},
    {"pairs/bunny/bun0.pcd", 397, 397, {-0.094, 0.037, -0.055}, {0.06, 0.184, 0.058}},
    {"pairs/bunny/bun4.pcd", 361, 361, {-0.062, 0.037, -0.043}, {0.082, 0.185, 0.093}},
    {"formats/ascii_rgb_float.pcd", 213, 213, {-0.955, -0.315, 0}, {0.992, 0.356, 0}},
    {"formats/binary_rgb_float.pcd", 213, 213, {-0.955, -0.315, 0}, {0.992, 0.356, 0}},
    {"formats/compressed_rgb_float.pcd", 213, 213, {-0.955, -0.315, 0}, {0.992, 0.356, 0}},
    {"formats/binary_rgb_uint_normals.pcd", 1000, 1000, {-0.887, -0.651, 0.882}, {0.489, -0.375, 1.532}},
    {"formats/compressed_organized_nan.pcd", 307200, 242749, {-2.03, -1.437, 0.607}, {1.056, 1.331, 3.779}},
    {"formats/ascii_nan_normals.pcd", 3283, 3283, {0.667, -0.579, -0.343}, {1.452, 0.447, 0.303}},
    {"formats/ascii_padding.pcd", 1397, 1397, {-0.191, 0.018, 0.691}, {-0.024, 0.188, 0.791}},
    {"formats/ascii_crlf.pcd", 3400, 3400, {-16.777, -78.416, -1.086}, {15.907, 120.639, 65.205}},
    {"formats/ascii_v05.pcd", 200, 200, {-0.094, 0.04, 0}, {0.055, 0.172, 0.058}},
    {"formats/binary_v06.pcd", 1, 1, {1.5, 2.5, 3.5}, {1.5, 2.5, 3.5}},
    {"formats/ascii_count4.pcd", 8, 8, {0, 0, 0}, {1, 1, 1}},
    {"formats/ascii_zero_points.pcd", 0, 0, {}, {}},
    {"formats/compressed_ring_time.pcd", 8572, 8572, {-23.247, -40.624, -19.1}, {27.575, 56.636, 29.352}},
    {"formats/double_xyz_utm.pcd", 1065, 1065, {493994.87, 4877429.62, 123.93}, {494993.68, 4878817.02, 178.73}},
    {"formats/ascii_faces_first.ply", 50, 50, {-6.524, -1.158, -1.158}, {6.963, 1.158, 1.158}},
    {"formats/little_endian_faces_first.ply", 50, 50, {-6.524, -1.158, -1.158}, {6.963, 1.158, 1.158}},
    {"formats/big_endian.ply", 50, 50, {-6.524, -1.158, -1.158}, {6.963, 1.158, 1.158}},
    {"formats/cloudcompare_obj_info.ply", 3, 3, {-1, 0, 0}, {1, 1, 0}},
    {"formats/ascii_sized_types.ply", 1, 1, {1.235, 12345.679, 1234567890.123}, {1.235, 12345.679, 1234567890.123}},
    {"formats/blender_ascii.ply", 24, 24, {-0.5, -0.5, -0.5}, {0.5, 0.5, 0.5}},
    {"formats/meshlab_binary.ply", 24, 24, {-1, -1, -1}, {1, 1, 1}},
    {"formats/binary_crlf_header.ply", 6, 6, {0, 0, 0}, {1, 1, 1}},
    {"formats/cloudcompare_utm.xyz", 101, 101, {665171.375, 5648298.097, 228.049}, {665187.871, 5648381.899, 245.903}},
    {"formats/header_crlf.csv", 10, 10, {289814.15, 4320978.61, 170.58}, {289818.5, 4320980.59, 170.76}},
    {"formats/simple_1_2.las", 1065, 1065, {635619.85, 848899.7, 406.59}, {638982.55, 853535.43, 586.38}},
    {"formats/pointcloud2_ros2.cdr", 64000, 64000, {-77.489, -14.607, -7.218}, {9.913, 97.826, 4.448}},
};
// clang-format on

TEST(Samples, GiveThePublishedCountsAndBoxes) {
  SKIP_WITHOUT_DATA();
  for (const Sample& sample : kSamples) {
    SCOPED_TRACE(sample.file);
    const v1::PointCloud cloud = read_cloud(test::data_path(sample.file));
    const Extent extent = measure(cloud);
    EXPECT_EQ(point_count(cloud), sample.points);
    EXPECT_EQ(extent.finite, sample.finite);
    for (size_t axis = 0; axis < 3; ++axis) {
      EXPECT_NEAR(extent.min[axis], sample.min[axis], 5.1e-4);
      EXPECT_NEAR(extent.max[axis], sample.max[axis], 5.1e-4);
    }
  }
}

TEST(Samples, OneCloudReadsAlikeInEveryEncoding) {
  SKIP_WITHOUT_DATA();
  const auto bytes = [](const std::string& name) {
    return read_cloud(test::data_path("formats/" + name)).buffer().data();
  };
  EXPECT_EQ(bytes("ascii_rgb_float.pcd"), bytes("binary_rgb_float.pcd"));
  EXPECT_EQ(bytes("compressed_rgb_float.pcd"), bytes("binary_rgb_float.pcd"));
  EXPECT_EQ(bytes("big_endian.ply"), bytes("little_endian_faces_first.ply"));
}

TEST(Samples, NumpysArraysHaveThePublishedShapes) {
  SKIP_WITHOUT_DATA();
  const v1::Tensor features = read_npy(test::data_path("voxels/nuscenes_18k.features.npy"));
  EXPECT_EQ(features.type(), v1::SCALAR_TYPE_FLOAT16);
  ASSERT_EQ(features.shape_size(), 2);
  EXPECT_EQ(features.shape(0), 17748);
  EXPECT_EQ(features.shape(1), 5);
}

}  // namespace
}  // namespace pointserve::io
