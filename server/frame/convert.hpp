#pragma once

#include "gpu/cloud/cloud.hpp"
#include "gpu/cloud/depth_image.hpp"
#include "gpu/math/rigid.hpp"
#include "pointserve/v1/cloud.pb.h"
#include "pointserve/v1/execution.pb.h"
#include "server/core/error.hpp"
#include "server/core/resident.hpp"

// Between the API's common messages and the engine's types.
namespace pointserve::server {

inline gpu::Vec3d to_vector(const v1::Vector3& vector) {
  return {vector.x(), vector.y(), vector.z()};
}

// Errors mention `name`.
gpu::Pose to_pose(const v1::Pose& pose, const char* name);
gpu::Stamp to_stamp(const google::protobuf::Timestamp& stamp);

gpu::CloudShape shape_of(const v1::PointCloud& cloud);
gpu::DepthShape depth_shape_of(const v1::PointCloud& image);
CloudHeader header_of(const v1::PointCloud& cloud);

// Fills in everything but the buffer, from a settled cloud.
void describe(const gpu::Cloud& cloud, const CloudHeader& header, v1::PointCloud& message);

void describe(gpu::Vec3d vector, v1::Vector3& message);

void describe(const Error& error, v1::Outcome& outcome);

}  // namespace pointserve::server
