#include "client/lib/pack_fields.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "client/lib/error.hpp"

namespace pointserve::client {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// Two rows of three points in Ouster's layout, with padding after each row.
v1::PointCloud ouster_cloud() {
  v1::PointCloud cloud;
  const auto add = [&](const char* name, std::uint32_t offset, v1::ScalarType type) {
    v1::PointField& field = *cloud.add_fields();
    field.set_name(name);
    field.set_offset(offset);
    field.set_type(type);
  };
  add("x", 0, v1::SCALAR_TYPE_FLOAT32);
  add("y", 4, v1::SCALAR_TYPE_FLOAT32);
  add("z", 8, v1::SCALAR_TYPE_FLOAT32);
  add("intensity", 16, v1::SCALAR_TYPE_FLOAT32);
  add("t", 20, v1::SCALAR_TYPE_UINT32);
  add("ring", 26, v1::SCALAR_TYPE_UINT16);
  cloud.set_point_step(48);
  cloud.set_width(3);
  cloud.set_height(2);
  cloud.set_row_step(150);
  cloud.set_frame_id("os_lidar");
  std::string& bytes = *cloud.mutable_buffer()->mutable_data();
  bytes.resize(300);
  std::iota(bytes.begin(), bytes.end(), 0);
  return cloud;
}

TEST(PackFields, KeepsThePositionAndTheNamedFields) {
  v1::PointCloud cloud = ouster_cloud();
  const std::string original = cloud.buffer().data();
  std::string expected;
  for (const int point : {0, 48, 96, 150, 198, 246}) {
    expected += original.substr(point, 12) + original.substr(point + 20, 4) +
                original.substr(point + 26, 2);
  }

  Attachments attachments;
  attach(*cloud.mutable_buffer(), std::as_bytes(std::span(original)), attachments);
  pack_fields(cloud, attachments, {"Ring", "t", "x"});

  EXPECT_EQ(bytes_of(cloud.buffer(), attachments).to_string(), expected);
  EXPECT_EQ(cloud.point_step(), 18);
  EXPECT_EQ(cloud.row_step(), 0);
  EXPECT_EQ(cloud.frame_id(), "os_lidar");
  ASSERT_EQ(cloud.fields_size(), 5);
  EXPECT_EQ(cloud.fields(4).name(), "ring");
  EXPECT_EQ(cloud.fields(4).offset(), 16);
}

TEST(PackFields, ADeclaredTimeGoesWithItsField) {
  v1::PointCloud cloud = ouster_cloud();
  cloud.mutable_time()->set_field("T");
  Attachments attachments;
  pack_fields(cloud, attachments, {"t"});
  EXPECT_TRUE(cloud.has_time());
  pack_fields(cloud, attachments, {});
  EXPECT_FALSE(cloud.has_time());
}

TEST(PackFields, AnEmptyCloudStaysEmpty) {
  v1::PointCloud cloud = ouster_cloud();
  cloud.clear_width();
  cloud.clear_row_step();
  cloud.clear_buffer();
  Attachments attachments;
  pack_fields(cloud, attachments, {});
  EXPECT_EQ(bytes_of(cloud.buffer(), attachments).size(), 0);
  EXPECT_EQ(cloud.point_step(), 12);
}

TEST(PackFields, RefusesBadInputAndLeavesTheCloudAlone) {
  const auto expect_refused = [](auto damage, const char* field, const char* words) {
    v1::PointCloud cloud = ouster_cloud();
    damage(cloud);
    const std::string before = cloud.SerializeAsString();
    Attachments attachments;
    EXPECT_THAT([&] { pack_fields(cloud, attachments, {field}); },
                ThrowsMessage<Error>(HasSubstr(words)));
    EXPECT_EQ(cloud.SerializeAsString(), before);
  };
  expect_refused([](auto&) {}, "colour", "intensity");
  expect_refused([](auto& cloud) { cloud.set_width(4); }, "t", "disagree");
  expect_refused([](auto& cloud) { cloud.set_height(0xffffffff); }, "t", "disagree");
  expect_refused([](auto& cloud) { cloud.mutable_fields(4)->set_offset(0xfffffffe); }, "t", "past");
  expect_refused([](auto& cloud) { cloud.mutable_buffer()->set_handle("h"); }, "t", "attached");
}

}  // namespace
}  // namespace pointserve::client
