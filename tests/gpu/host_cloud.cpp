#include "tests/gpu/host_cloud.hpp"

#include "client/sim/lidar.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/matrix.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

using enum ScalarType;

// Calls `use` with a zero of the C++ type.
template <class Use>
void with_type(ScalarType type, const Use& use) {
  if (type == kInt8) use(int8_t{});
  if (type == kUint8) use(uint8_t{});
  if (type == kInt16) use(int16_t{});
  if (type == kUint16) use(uint16_t{});
  if (type == kInt32) use(int32_t{});
  if (type == kUint32) use(uint32_t{});
  if (type == kInt64) use(int64_t{});
  if (type == kUint64) use(uint64_t{});
  if (type == kFloat32) use(float{});
  if (type == kFloat64) use(double{});
}

Layout xyz_and(std::vector<Field> fields, uint32_t stride) {
  fields.insert(fields.begin(), {{"x", kFloat32, 0}, {"y", kFloat32, 4}, {"z", kFloat32, 8}});
  return {fields, stride};
}

}  // namespace

double HostCloud::get(size_t i, std::string_view name) const {
  const Field& field = layout.require(name);
  double result = 0;
  with_type(field.type, [&](auto value) {
    memcpy(&value, &row(i)[field.offset], sizeof(value));
    result = static_cast<double>(value);
  });
  return result;
}

void HostCloud::set(size_t i, std::string_view name, double value) {
  const Field& field = layout.require(name);
  with_type(field.type, [&](auto typed) {
    typed = static_cast<decltype(typed)>(value);
    memcpy(&bytes[i * layout.stride() + field.offset], &typed, sizeof(typed));
  });
}

Vec3d HostCloud::position(size_t i) const {
  return Vec3d{get(i, "x"), get(i, "y"), get(i, "z")} + origin;
}

std::vector<Vec3d> HostCloud::positions() const {
  std::vector<Vec3d> all(size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = position(i);
  return all;
}

uint32_t HostCloud::add(Vec3d position) {
  const uint32_t i = size();
  bytes.resize(bytes.size() + layout.stride());
  set(i, "x", position.x - origin.x);
  set(i, "y", position.y - origin.y);
  set(i, "z", position.z - origin.z);
  return i;
}

HostCloud HostCloud::subset(const std::vector<uint32_t>& indices) const {
  HostCloud part{layout, {}, origin};
  for (const uint32_t i : indices)
    part.bytes.insert(part.bytes.end(), row(i).begin(), row(i).end());
  return part;
}

HostCloud cloud_of(const std::vector<Vec3d>& positions, const Layout& layout) {
  HostCloud cloud{layout};
  for (const Vec3d& position : positions) cloud.add(position);
  return cloud;
}

HostCloud from_message(const v1::PointCloud& message) {
  std::vector<Field> fields;
  for (const v1::PointField& field : message.fields()) {
    fields.push_back({field.name(), static_cast<ScalarType>(field.type()), field.offset(),
                      std::max(field.count(), 1U)});
  }
  const auto bytes = std::as_bytes(std::span(message.buffer().data()));
  return {Layout(fields, message.point_step()),
          {bytes.begin(), bytes.end()},
          {message.origin().x(), message.origin().y(), message.origin().z()}};
}

HostCloud sample_cloud(std::string_view data_file) {
  return from_message(io::read_cloud(test::data_path(data_file)));
}

Pose sample_pose(std::string_view data_file) {
  const v1::Pose pose = io::read_matrix(test::data_path(data_file));
  return pose_from_matrix({pose.matrix().data(), 16}, "the sample");
}

HostCloud street_scan(double x, double y, double yaw, uint64_t seed) {
  return from_message(
      sim::scan(sim::street(), {.pose = {.x = x, .y = y, .yaw = yaw}, .seed = seed}));
}

std::vector<Vec3d> clumpy_points(std::mt19937& random, size_t count) {
  std::normal_distribution<float> normal;
  const auto draw = [&] { return Vec3f{normal(random), normal(random), normal(random)}; };
  std::vector<Vec3d> points;
  while (points.size() < count) {
    const Vec3f centre = draw() * 10;
    const float spread = std::exp(1.5F * normal(random) - 1);
    for (size_t n = 1 + random() % (count / 4 + 1); n > 0 && points.size() < count; --n) {
      const bool repeat = !points.empty() && random() % 16 == 0;
      points.push_back(repeat ? points[random() % points.size()]
                              : (centre + draw() * spread).as<double>());
    }
  }
  std::ranges::shuffle(points, random);
  return points;
}

Layout float64_layout() {
  return {{{"X", kFloat64, 0}, {"Y", kFloat64, 8}, {"Z", kFloat64, 16}, {"label", kUint8, 24}}, 25};
}

std::vector<Layout> driver_layouts() {
  return {xyz_and({{"intensity", kFloat32, 12}, {"ring", kUint16, 16}, {"time", kFloat32, 18}}, 22),
          xyz_and({{"intensity", kFloat32, 16},
                   {"t", kUint32, 20},
                   {"reflectivity", kUint16, 24},
                   {"ring", kUint16, 26},
                   {"ambient", kUint16, 28},
                   {"range", kUint32, 32}},
                  48),
          xyz_and({{"intensity", kFloat32, 12},
                   {"tag", kUint8, 16},
                   {"line", kUint8, 17},
                   {"timestamp", kFloat64, 18}},
                  26),
          xyz_and({{"intensity", kFloat32, 12}, {"ring", kUint16, 16}, {"timestamp", kFloat64, 18}},
                  26)};
}

}  // namespace pointserve::gpu
