#include "server/frame/convert.hpp"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "gpu/runtime/error.hpp"

#include "server/frame/enums.hpp"

namespace pointserve::server {
namespace {

using google::protobuf::util::TimeUtil;

constexpr double kMaxFrameIdLength = 1024;

// By TimeUnit, from its first.
constexpr std::array kUnitSeconds{1.0, 1e-3, 1e-6, 1e-9};

gpu::PointTime to_point_time(const v1::PointTime& time) {
  if (known("time.unit", time.unit()) == v1::TIME_UNIT_UNSPECIFIED ||
      known("time.base", time.base()) == v1::TIME_BASE_UNSPECIFIED) {
    throw invalid("time must have its field, its unit and its base");
  }
  return {time.field(), kUnitSeconds[time.unit() - 1], time.base() == v1::TIME_BASE_ABSOLUTE,
          time.offset(), time.deskewed()};
}

void describe(const gpu::PointTime& time, v1::PointTime& message) {
  message.set_field(time.field);
  message.set_unit(static_cast<v1::TimeUnit>(std::ranges::find(kUnitSeconds, time.unit) -
                                             kUnitSeconds.begin() + 1));
  message.set_base(time.absolute ? v1::TIME_BASE_ABSOLUTE : v1::TIME_BASE_STAMP);
  message.set_offset(time.offset);
  message.set_deskewed(time.deskewed);
}

}  // namespace

gpu::Pose to_pose(const v1::Pose& pose, const char* name) {
  return gpu::pose_from_matrix(std::span(pose.matrix().data(), pose.matrix().size()), name);
}

gpu::Stamp to_stamp(const google::protobuf::Timestamp& stamp) {
  gpu::require_between("a stamp's seconds", static_cast<double>(stamp.seconds()),
                       -gpu::kLatestSecond, gpu::kLatestSecond);
  gpu::require_between("a stamp's nanos", stamp.nanos(), 0, 999'999'999);
  return TimeUtil::TimestampToNanoseconds(stamp);
}

gpu::CloudShape shape_of(const v1::PointCloud& cloud) {
  std::vector<gpu::Field> fields;
  fields.reserve(cloud.fields_size());
  for (const v1::PointField& field : cloud.fields()) {
    fields.push_back({field.name(), static_cast<gpu::ScalarType>(field.type()), field.offset(),
                      std::max(field.count(), 1U)});
  }
  gpu::CloudShape shape{gpu::Layout(std::move(fields), cloud.point_step()), cloud.width(),
                        std::max(cloud.height(), 1U), cloud.row_step(), to_vector(cloud.origin())};
  if (cloud.has_stamp()) shape.stamp = to_stamp(cloud.stamp());
  if (cloud.has_time()) shape.point_time = to_point_time(cloud.time());
  return shape;
}

gpu::DepthShape depth_shape_of(const v1::PointCloud& image) {
  if (image.fields_size() > 0 || image.has_origin() || image.has_time()) {
    throw invalid("a depth image has no fields, origin or time; clear them, or clear depth");
  }
  const v1::DepthCamera& depth = image.depth();
  const double usual_scale = depth.type() == v1::SCALAR_TYPE_UINT16 ? 1000 : 1;
  return {{image.width(), image.height(), static_cast<float>(depth.fx()),
           static_cast<float>(depth.fy()), static_cast<float>(depth.cx()),
           static_cast<float>(depth.cy())},
          static_cast<gpu::ScalarType>(depth.type()),
          depth.has_scale() ? depth.scale() : usual_scale,
          image.row_step()};
}

CloudHeader header_of(const v1::PointCloud& cloud) {
  gpu::require_between("the length of frame_id", cloud.frame_id().size(), 0, kMaxFrameIdLength);
  return {cloud.frame_id()};
}

void describe(const gpu::Cloud& cloud, const CloudHeader& header, v1::PointCloud& message) {
  for (const gpu::Field& field : cloud.layout.fields()) {
    v1::PointField& described = *message.add_fields();
    described.set_name(field.name);
    described.set_offset(field.offset);
    described.set_type(static_cast<v1::ScalarType>(field.type));
    described.set_count(field.count);
  }
  message.set_point_step(cloud.layout.stride());
  message.set_width(cloud.size.capacity());
  message.set_height(1);
  message.set_frame_id(header.frame_id);
  if (cloud.time.stamp)
    *message.mutable_stamp() = TimeUtil::NanosecondsToTimestamp(*cloud.time.stamp);
  if (cloud.time.points) describe(*cloud.time.points, *message.mutable_time());
  if (cloud.origin != gpu::Vec3d{}) describe(cloud.origin, *message.mutable_origin());
}

void describe(gpu::Vec3d vector, v1::Vector3& message) {
  message.set_x(vector.x);
  message.set_y(vector.y);
  message.set_z(vector.z);
}

void describe(const Error& error, v1::Outcome& outcome) {
  outcome.set_code(static_cast<int>(error.code()));
  outcome.set_message(error.what());
}

}  // namespace pointserve::server
