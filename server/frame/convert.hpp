#pragma once

#include "gpu/cloud/cloud.hpp"
#include "pointserve/v1/cloud.pb.h"
#include "pointserve/v1/execution.pb.h"
#include "server/core/error.hpp"
#include "server/core/resident.hpp"

// Between the API's common messages and the engine's types.
namespace pointserve::server {

inline gpu::Vec3d to_vector(const v1::Vector3& vector) {
  return {vector.x(), vector.y(), vector.z()};
}

gpu::CloudShape shape_of(const v1::PointCloud& cloud);
CloudHeader header_of(const v1::PointCloud& cloud);

// Fills in everything but the buffer.
void describe(const gpu::Cloud& cloud, std::uint32_t points, const CloudHeader& header,
              v1::PointCloud& message);

void describe(const Error& error, v1::Outcome& outcome);

}  // namespace pointserve::server
