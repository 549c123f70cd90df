#include "tests/gpu/engine_test.hpp"

#include "gpu/filters/point_steps.hpp"

namespace pointserve::gpu {
namespace {

using enum ScalarType;

Layout with_field(const Field& field, uint32_t stride) {
  return {{{"x", kFloat32, 0}, {"y", kFloat32, 4}, {"z", kFloat32, 8}, field}, stride};
}

TEST(LayoutTest, RefusesWhatDoesNotFit) {
  EXPECT_REFUSED(with_field({"ring", kUint16, 15}, 16), "'ring' at offset 15");
  EXPECT_REFUSED(with_field({"ring", kUint16, 0xffffffff}, 16), "past point_step");
  EXPECT_REFUSED(with_field({"bins", kFloat32, 12, 0x40000001}, 16), "past point_step");
  EXPECT_REFUSED(with_field({"ring", ScalarType{}, 12}, 16), "has type 0");
  EXPECT_REFUSED(with_field({"ring", kUint16, 10}, 16), "overlaps field 'z'");
  EXPECT_REFUSED(with_field({"ring", kUint16, 12}, 0), "point_step is 0");
  EXPECT_REFUSED(Layout({{"x", kFloat32, 0}, {"y", kFloat32, 4}}, 8), "its fields are: x, y");
  EXPECT_REFUSED(Layout({{"x", kInt32, 0}, {"y", kInt32, 4}, {"z", kInt32, 8}}, 12), "float32");
}

TEST(CloudShapeTest, RefusesSizesThatDisagreeWithTheBytes) {
  EXPECT_NO_THROW((CloudShape{Layout::xyz(), 10, 2}.check(240)));
  EXPECT_REFUSED((CloudShape{Layout::xyz(), 10, 2}.check(239)), "239 bytes");
  EXPECT_REFUSED((CloudShape{Layout::xyz(), 10, 2, 100}.check(200)), "row_step 100");
  // 2^31 * 16 * 2^29 wraps to 0.
  EXPECT_REFUSED((CloudShape{with_field({"i", kInt8, 12}, 16), 1U << 31, 1U << 29}.check(0)),
                 "0 bytes");
}

TEST(ScalarTest, DecodesHalves) {
  EXPECT_EQ(half_to_float(0x3c00), 1);
  EXPECT_EQ(half_to_float(0xc500), -5);
  EXPECT_EQ(half_to_float(0x7bff), 65504);
  EXPECT_EQ(half_to_float(0x0001), 0x1p-24F);
  EXPECT_EQ(half_to_float(0x7c00), kInfinity);
  EXPECT_TRUE(std::isnan(half_to_float(0x7e00)));
}

ON_EVERY_EXECUTOR(CloudTest);

TEST_P(CloudTest, RowPaddingIsDropped) {
  const std::vector<float> padded{1, 2, 3, 4, 5, 6, -1, 7, 8, 9, 10, 11, 12, -1};
  const Cloud cloud = upload_cloud(executor(), {Layout::xyz(), 2, 2, 28}, stage(padded));
  EXPECT_THAT(download(cloud).positions(), testing::ElementsAre(Vec3d{1, 2, 3}, Vec3d{4, 5, 6},
                                                                Vec3d{7, 8, 9}, Vec3d{10, 11, 12}));
}

TEST_P(CloudTest, EveryTypeIsReadAtEveryAlignment) {
  for (uint32_t type = 1; type <= 10; ++type) {
    const Field field{"Value", static_cast<ScalarType>(type), 13};
    HostCloud cloud{with_field(field, 21)};
    const bool is_unsigned = type == 2 || type == 4 || type == 6 || type == 10;
    const double lowest = is_unsigned ? 125 : -3;
    for (int i = 0; i < 8; ++i) cloud.set(cloud.add({1.0 * i, 0, 0}), "value", lowest + i);
    EXPECT_EQ(run(cloud, {PassThrough{"VALUE", lowest + 1, lowest + 5}}).cloud.bytes,
              cloud.subset({1, 2, 3, 4, 5}).bytes)
        << "type " << type;
  }
}

TEST_P(CloudTest, AStrayPointNeverSetsTheAnchor) {
  const HostCloud cloud = cloud_of({{1e30, 0, 0},
                                    {0, 0, 0},
                                    {NAN, 1, 1},
                                    {5e5, 4e6, 10},
                                    {5e5 + 1, 4e6, 10},
                                    {5e5, 4e6 + 1, 11}},
                                   float64_layout());
  EXPECT_LT(norm(upload(cloud).anchor - Vec3d{5e5, 4e6, 10}), 2);
}

}  // namespace
}  // namespace pointserve::gpu
