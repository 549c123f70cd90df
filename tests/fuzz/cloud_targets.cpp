#include <lzf.h>

#include "common/io/bin.hpp"
#include "common/io/cloud.hpp"
#include "common/io/columns.hpp"
#include "common/io/las.hpp"
#include "common/io/lzf.hpp"
#include "common/io/matrix.hpp"
#include "common/io/npy.hpp"
#include "common/io/npy_cloud.hpp"
#include "common/io/pcd.hpp"
#include "common/io/ply.hpp"
#include "common/io/point_cloud2.hpp"
#include "common/io/table.hpp"
#include "tests/common/io/examples.hpp"
#include "tests/fuzz/target.hpp"

namespace pointserve::fuzz {
namespace {

using namespace std::string_literals;
using io::Encoding;

// Whatever is read is also written and read again, in a format that the input's length picks.
void write_and_read(const v1::PointCloud& cloud, size_t choice) {
  const size_t format = choice % 7;
  const auto file = unless_refused([&] {
    io::Warnings warnings;
    if (format == 6) return io::serialize_bin(cloud, {}, io::kitti_columns(), warnings);
    if (format == 5) return io::serialize_csv(cloud);
    if (format == 4) return io::serialize_npy_cloud(cloud);
    if (format == 3) return io::serialize_ply(cloud);
    return io::serialize_pcd(cloud, {static_cast<Encoding>(format)});
  });
  if (!file || format > 4) return;
  const io::CloudFile again = format == 4   ? io::parse_npy_cloud(*file)
                              : format == 3 ? io::parse_ply(*file)
                                            : io::parse_pcd(*file);
  require(io::point_count(again.cloud) == io::point_count(cloud), "every point is read back");
}

template <typename Parse>
void run_cloud(const std::string& input, Parse parse) {
  const auto cloud = unless_refused([&] {
    v1::PointCloud parsed = parse(input).cloud;
    require(parsed.buffer().data().size() == io::point_count(parsed) * parsed.point_step(),
            "the cloud has all its points");
    io::widen_to_api_types(parsed);
    return parsed;
  });
  if (!cloud) return;
  io::measure(*cloud);
  write_and_read(*cloud, input.size());
}

// liblzf is the reference.
void run_lzf(const std::string& input) {
  if (input.empty()) return;
  std::string expected(1 << 14, '\0');
  expected.resize(lzf_decompress(input.data(), input.size(), expected.data(), expected.size()));
  std::vector<char> found(expected.empty() ? input.size() : expected.size());
  require(io::expand_lzf(input, found) == !expected.empty(), "liblzf takes the same blocks");
  require(std::equal(expected.begin(), expected.end(), found.begin()), "liblzf agrees");
}

void run_pcd(const std::string& input) {
  run_cloud(input, io::parse_pcd);
  run_lzf(input);
}

void run_ply(const std::string& input) {
  run_cloud(input, io::parse_ply);
}

// Tables and matrix files.
void run_text(const std::string& input) {
  const io::Names columns =
      input.size() % 8 == 0 ? io::Names{"_", "y", "x", "z", "_"} : io::Names{};
  run_cloud(input, [&](const std::string& file) { return io::parse_table(file, columns); });
  unless_refused([&] { return io::parse_matrix(input); });
}

void run_las(const std::string& input) {
  run_cloud(input, io::parse_las);
}

void run_npy(const std::string& input) {
  run_cloud(input, [](const std::string& file) { return io::parse_npy_cloud(file); });
  unless_refused([&] { return io::serialize_npy(io::narrow_to_32_bits(io::parse_npy(input))); });
}

// PointCloud2 and .bin.
void run_messages(const std::string& input) {
  run_cloud(input, io::parse_ros1_message);
  run_cloud(input, io::parse_ros2_message);
  run_cloud(input, [](const std::string& file) {
    io::require_layout(file, 4);
    return io::parse_bin(file, io::kitti_columns());
  });
}

std::vector<std::string> pcd_seeds() {
  std::mt19937 random(1);
  std::vector<std::string> seeds{
      "# pointserve-deskewed rgb TIME_UNIT_SECONDS TIME_BASE_STAMP\n"
      "FIELDS x y z _ rgb\nVIEWPOINT 1 0 0 1 0 0 0\nPOINTS 1\nDATA ascii\n1 2 nan 0 4.2e6\n"};
  for (int i = 0; i < 9; ++i) {
    seeds.push_back(io::serialize_pcd(test::random_cloud(random), {static_cast<Encoding>(i % 3)}));
  }
  return seeds;
}

std::vector<std::string> ply_seeds() {
  const std::string face = "element face 1\nproperty list uchar int v\n";
  const std::string vertex =
      "element vertex 2\nproperty float x\nproperty short y\nproperty uint8 z\n"
      "comment pointserve-deskewed red TIME_UNIT_NANOSECONDS TIME_BASE_ABSOLUTE\n"
      "property uchar red\nproperty uchar green\nproperty uchar blue\n";
  const std::string bytes = "end_header\n" + std::string(40, '\1');
  return {"ply\nformat ascii 1.0\ncomment c\n" + face + vertex +
              "end_header\n1 0\n1 2 3 4 5 6\n1 2 3 4 5 6\n",
          "ply\nformat binary_big_endian 1.0\n" + vertex + face + bytes,
          "ply\r\nformat binary_little_endian 1.0\r\n" + face + vertex +
              "property list char double l\n" + bytes};
}

std::vector<std::string> las_seeds() {
  const std::string extras = test::las_descriptor(14, "a", 0.5) + test::las_descriptor(7, "b");
  std::string extended = test::Las{4, 10, 67, std::string(67, '\2')}.file();
  extended.replace(235, 12, test::bytes_of(uint64_t{extended.size()}, 1));
  return {test::Las{2, 3, 34, std::string(68, '\1')}.file(),
          test::Las{4, 6, 43, std::string(86, '\3'), extras}.file(),
          extended + "\0\0LASF_Projection"s + std::string(43, '\0')};
}

}  // namespace

Targets cloud_targets() {
  using test::npy;
  using test::point_cloud2;
  const std::string bytes(48, '\1');
  return {
      {"pcd", {run_pcd, pcd_seeds()}},
      {"ply", {run_ply, ply_seeds()}},
      {"las", {run_las, las_seeds()}},
      {"text",
       {run_text,
        {"//X,Y,Z,ring\n2\n1.5,2e3,-3,4\n\"1,234.5\",NA,,9007199254740993\n",
         "Title\r\nP;Easting (m);Northing;Height\r\nA;1.234,5;1 000,25;\u22123\r\n",
         "\xFF\xFE"
         "1\0 \0"
         "2\0\t\0"
         "3\0\r\0"s,
         ",0,1,2\n0,1.0,2.0,3.0\n", "array([[1, 0, 0, 0.5], # c\n[0, 1, 0, 0], [0, 0, 1, 0]])"}}},
      {"npy",
       {run_npy,
        {npy("'<f4'", "False", "(3, 4)", bytes), npy("'>f2'", "True", "(2, 4, 3)", bytes),
         npy("'<i8'", "False", "(2, 3)", bytes),
         npy("[('x', '>f8'), ('', '|V1'), ('y', '<i2'), ('s', '<U1'), ('z', '|b1'), ('n', '<u4', "
             "(2,))]",
             "True", "(1, 2)", bytes)}}},
      {"messages",
       {run_messages,
        {point_cloud2(test::Ros::k1), point_cloud2(test::Ros::k2),
         point_cloud2(test::Ros::k2BigEndian), bytes}}},
  };
}

}  // namespace pointserve::fuzz
