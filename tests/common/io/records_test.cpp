// The binary formats besides PCD and PLY. client/python/tests/files has other programs write them.

#include <cmath>
#include <random>

#include "common/io/bin.hpp"
#include "common/io/cloud.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/las.hpp"
#include "common/io/npy_cloud.hpp"
#include "common/io/point_cloud2.hpp"
#include "common/io/table.hpp"
#include "tests/common/io/examples.hpp"
#include "tests/support/errors.hpp"

namespace pointserve::io {
namespace {

using namespace std::string_literals;
using test::bytes_of;
using test::column;
using test::Las;
using test::npy;
using test::Ros;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string kLasPoint = bytes_of(150, -250, 25, uint16_t{9}) + "\x9A\x46\xFB\0\1\0"s;

TEST(Las, ScalesCoordinatesAndUnpacksBits) {
  for (uint8_t minor = 0; minor <= 4; ++minor) {
    const auto cloud = parse_las(Las{minor, 0, 20, kLasPoint}.file()).cloud;
    EXPECT_THAT(CloudView(cloud).position(0), ElementsAre(1001.5, 1997.5, 0.25));
    for (const auto& [name, value] : {std::pair{"intensity", 9},
                                      {"return_number", 2},
                                      {"number_of_returns", 3},
                                      {"edge_of_flight_line", 1},
                                      {"classification", 6},
                                      {"key_point", 1},
                                      {"withheld", 0},
                                      {"scan_angle_rank", -5},
                                      {"point_source_id", 1}}) {
      EXPECT_THAT(column(cloud, name), ElementsAre(value)) << name;
    }
  }
}

TEST(Las, KeepsExtraBytesDescribedOrNot) {
  const Las las{4, 0, 23, kLasPoint + bytes_of(int16_t{-6}, uint8_t{7}),
                test::las_descriptor(4, "echo", 0.5)};
  const auto cloud = parse_las(las.file()).cloud;
  EXPECT_THAT(column(cloud, "echo"), ElementsAre(-3));
  EXPECT_THAT(column(cloud, "ExtraBytes"), ElementsAre(7));
}

TEST(Las, ErrorsNameTheCause) {
  const std::string whole = Las{4, 0, 20, kLasPoint}.file();
  EXPECT_ERROR(parse_las(std::string(whole).replace(247, 8, bytes_of(uint64_t{1} << 60))),
               "promises");
  EXPECT_ERROR(parse_las(std::string(whole).replace(247, 1, 1, '\0')), "did not finish");
  EXPECT_ERROR(parse_las(whole.substr(0, 200)), "cut short");
  EXPECT_ERROR(parse_las(Las{2, 0x83, 20, kLasPoint}.file()), "python -m pointserve");
  EXPECT_ERROR(parse_las(Las{2, 11, 20, kLasPoint}.file()), "point format 11");
  EXPECT_ERROR(parse_las(Las{2, 3, 20, kLasPoint}.file()), "needs 34");
}

TEST(PointCloud2, IsReadFromEitherRosInEitherByteOrder) {
  for (const Ros ros : {Ros::k1, Ros::k2, Ros::k2BigEndian}) {
    const auto parse = ros == Ros::k1 ? parse_ros1_message : parse_ros2_message;
    const std::string message = test::point_cloud2(ros);
    const auto cloud = parse(message).cloud;
    EXPECT_EQ(cloud.buffer().data(), bytes_of(1.F, 2.F, 3.F, 4.F, 5.F, 6.F));
    EXPECT_EQ(cloud.height(), 2);
    EXPECT_EQ(cloud.frame_id(), "lidar");
    EXPECT_EQ(cloud.stamp().nanos(), 5);
    for (size_t size = 4; size + 1 < message.size(); ++size) {
      EXPECT_ERROR(parse(message.substr(0, size)), "cut short");
    }
  }
}

TEST(PointCloud2, ABoolIsAByte) {
  std::string message = test::point_cloud2(Ros::k1);
  message[message.find("z\10\0\0\0\7"s) + 5] = 11;  // The datatype, after z's name and offset.
  EXPECT_EQ(parse_ros1_message(message).cloud.fields(2).type(), v1::SCALAR_TYPE_UINT8);
}

TEST(NpyCloud, AStructuredArrayMayMixByteOrdersAndHoldText) {
  const CloudFile file = parse_npy_cloud(
      npy("[('x', '>i2'), ('', '|V1'), ('y', '<i2'), ('id', '|S2'), ('z', '|u1', (2,))]", "False",
          "(1,)", "\1\0?\2\0id\3\4"s));
  EXPECT_THAT(CloudView(file.cloud).position(0), ElementsAre(256, 2, 3));
  EXPECT_THAT(file.left_out, ElementsAre("the field \"id\""));
}

TEST(NpyCloud, ErrorsNameTheCause) {
  const auto bytes = [](const char* shape, size_t count) {
    return npy("'|u1'", "False", shape, std::string(count, '\0'));
  };
  EXPECT_ERROR(parse_npy_cloud(bytes("(6, 100)", 600)), "transpose");
  EXPECT_ERROR(parse_npy_cloud(bytes("(3, 8)", 24)), "transpose");
  EXPECT_ERROR(parse_npy_cloud(bytes("(4, 50)", 200)), "transpose");
  EXPECT_EQ(parse_npy_cloud(bytes("(3, 8)", 24), parse_columns("8")).cloud.width(), 3);
  EXPECT_EQ(parse_npy_cloud(bytes("(3, 7)", 21)).cloud.width(), 3);
  EXPECT_ERROR(parse_npy_cloud(bytes("(6,)", 6)), "shape is (6)");
  EXPECT_ERROR(parse_npy_cloud(bytes("(1, 4)", 4), {"x", "y", "z"}), "--columns gives 3");
  EXPECT_ERROR(parse_npy_cloud(bytes("(4000000000, 3)", 3)), "there are 3");
}

TEST(Bin, ColumnsAreCountedOrNamed) {
  const std::string file = bytes_of(1.F, 2.F, 3.F, 4.F, 5.F, 6.F);
  EXPECT_THAT(column(parse_bin(file, parse_columns("3")).cloud, "z"), ElementsAre(3, 6));
  const auto named = parse_bin(file, parse_columns("t, _,z,y,x,_")).cloud;
  EXPECT_EQ(named.fields_size(), 4);
  EXPECT_THAT(CloudView(named).position(0), ElementsAre(5, 4, 3));
  for (const char* wrong : {"", "2", "513", "x,y", "x,y,z,X", "x,y,z,"}) {
    EXPECT_ERROR(parse_columns(wrong), "--columns takes");
  }
}

TEST(Bin, AnotherLayoutIsNoticedThoughTheSizeFits) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> unit(0, 1);
  std::string three, four, five, wide, noise, holed;
  for (int i = 0; i < 6000; ++i) {
    const float range = 20 + unit(random);
    const float x = range * std::cos(0.01F * i), y = range * std::sin(0.01F * i), z = -unit(random);
    three += bytes_of(x, y, z);
    four += bytes_of(x, y, z, 255 * unit(random));
    five += bytes_of(x, y, z, unit(random), static_cast<float>(i % 32));
    wide += bytes_of(double{x}, double{y}, double{z}, 0.5);
    holed += i % 100 == 0 ? bytes_of(x, y, z, 0.F) : bytes_of(NAN, NAN, NAN, 255 * unit(random));
    noise += bytes_of(unit(random), unit(random), unit(random), unit(random));
  }
  EXPECT_ERROR(require_layout(three, 4), "3 floats a point");
  EXPECT_ERROR(require_layout(five, 4), "5 floats a point");
  EXPECT_ERROR(require_layout(wide, 4), "float64");
  EXPECT_NO_THROW(require_layout(five, 5));
  for (const std::string& right : {four, noise, holed, std::string(four.size(), 0)}) {
    EXPECT_NO_THROW(require_layout(right, 4));
  }
}

TEST(Bin, NothingIsLostInSilence) {
  Warnings warnings;
  const auto write = [&](const char* csv, const Names& fields = {}) {
    warnings.clear();
    return serialize_bin(parse_table(csv).cloud, {.fields = fields}, kitti_columns(), warnings);
  };
  EXPECT_EQ(write("intensity,x,y,z\n4,1,2,3"), bytes_of(1.F, 2.F, 3.F, 4.F));
  EXPECT_THAT(warnings, ElementsAre());
  EXPECT_EQ(write("1,2,3"), bytes_of(1.F, 2.F, 3.F, 0.F));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("no intensity")));
  write("0.123456789012,2,3,4");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("x is off by up to")));
  EXPECT_EQ(write("x,y,z,a,b\n1,2,3,4,5", {"x", "y", "z", "b", "a"}),
            bytes_of(1.F, 2.F, 3.F, 5.F, 4.F));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("--columns x,y,z,b,a")));
  EXPECT_ERROR(write("x,y,z,ring\n1,2,3,4"), "ring would be lost; give --fields x,y,z to");
  EXPECT_ERROR(write("289814.15,4320978.61,170.76"), "would move x");
}

}  // namespace
}  // namespace pointserve::io
