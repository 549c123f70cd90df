#include "server/frame/convert.hpp"

#include <algorithm>

#include "gpu/runtime/error.hpp"

namespace pointserve::server {
namespace {

constexpr double kMaxFrameIdLength = 1024;

}  // namespace

gpu::CloudShape shape_of(const v1::PointCloud& cloud) {
  std::vector<gpu::Field> fields;
  fields.reserve(cloud.fields_size());
  for (const v1::PointField& field : cloud.fields()) {
    fields.push_back({field.name(), static_cast<gpu::ScalarType>(field.type()), field.offset(),
                      std::max(field.count(), 1U)});
  }
  return {gpu::Layout(std::move(fields), cloud.point_step()), cloud.width(),
          std::max(cloud.height(), 1U), cloud.row_step(), to_vector(cloud.origin())};
}

CloudHeader header_of(const v1::PointCloud& cloud) {
  gpu::require_between("the length of frame_id", cloud.frame_id().size(), 0, kMaxFrameIdLength);
  CloudHeader header{cloud.frame_id()};
  if (cloud.has_stamp()) header.stamp = {cloud.stamp().seconds(), cloud.stamp().nanos()};
  return header;
}

void describe(const gpu::Cloud& cloud, std::uint32_t points, const CloudHeader& header,
              v1::PointCloud& message) {
  for (const gpu::Field& field : cloud.layout.fields()) {
    v1::PointField& described = *message.add_fields();
    described.set_name(field.name);
    described.set_offset(field.offset);
    described.set_type(static_cast<v1::ScalarType>(field.type));
    described.set_count(field.count);
  }
  message.set_point_step(cloud.layout.stride());
  message.set_width(points);
  message.set_height(1);
  message.set_frame_id(header.frame_id);
  if (header.stamp) {
    message.mutable_stamp()->set_seconds(header.stamp->seconds);
    message.mutable_stamp()->set_nanos(header.stamp->nanos);
  }
  if (cloud.origin != gpu::Vec3d{}) {
    message.mutable_origin()->set_x(cloud.origin.x);
    message.mutable_origin()->set_y(cloud.origin.y);
    message.mutable_origin()->set_z(cloud.origin.z);
  }
}

void describe(const Error& error, v1::Outcome& outcome) {
  outcome.set_code(static_cast<int>(error.code()));
  outcome.set_message(error.what());
}

}  // namespace pointserve::server
