#include "server/warm/samples.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pointserve::server {

void add_scan(std::uint32_t points, const std::vector<std::string>& other_fields,
              v1::PointCloud& cloud, FrameRequest& request) {
  std::vector<std::string> names{"x", "y", "z"};
  for (const std::string& name : other_fields) {
    const auto is_same = [field = gpu::Field{name}](const auto& other) {
      return field.is_named(other);
    };
    if (std::ranges::none_of(names, is_same)) names.push_back(name);
  }
  for (const std::string& name : names) {
    v1::PointField& field = *cloud.add_fields();
    field.set_name(name);
    field.set_type(v1::SCALAR_TYPE_FLOAT32);
    field.set_offset(cloud.point_step());
    cloud.set_point_step(cloud.point_step() + sizeof(float));
  }
  std::vector<float> values(points * names.size());
  for (std::uint32_t i = 0; i < points; ++i) {
    const float azimuth = 2 * std::numbers::pi_v<float> * i / points;
    const float slope = 0.035F - 0.007F * (i % 64);
    const float range = slope < -0.06F ? -1.8F / slope : 30;
    float* point = &values[i * names.size()];
    point[0] = range * std::cos(azimuth);
    point[1] = range * std::sin(azimuth);
    point[2] = range * slope;
  }
  cloud.set_width(points);
  attach(values, *cloud.mutable_buffer(), request);
}

}  // namespace pointserve::server
