#pragma once

#include <optional>

#include "client/sim/scene.hpp"
#include "pointserve/v1/cloud.pb.h"

// A spinning lidar, simulated by casting rays into a scene. Lengths are metres, angles radians.
namespace pointserve::sim {

// Where the sensor is in the scene. It is turned by roll about x, then pitch, then yaw.
struct Pose {
  double x = 0;
  double y = 0;
  double z = 1.73;
  double roll = 0;
  double pitch = 0;
  double yaw = 0;
};

// The defaults resemble a Velodyne HDL-64E, and give about 120,000 points in a street.
struct Lidar {
  uint16_t beams = 64;
  uint32_t columns = 1920;
  double lowest_elevation = -0.433;
  double highest_elevation = 0.035;
  double max_range = 120;
  double range_noise = 0.01;  // a standard deviation
  double period = 0.1;        // seconds
};

struct Sweep {
  Pose pose;
  // Where the sensor is a period later, if it moves; it moves and turns at a steady rate.
  std::optional<Pose> end_pose;
  uint64_t seed = 0;
};

// One turn, anticlockwise from the sensor's x axis, column by column. Each point is in the sensor's
// frame at the point's own time. Rays that meet nothing are left out. The layout is Velodyne's:
// float32 x, y, z and intensity, uint16 ring, and float32 time in seconds from the start.
v1::PointCloud scan(const Scene& scene, const Sweep& sweep = {}, const Lidar& lidar = {});

// T_target_source, which maps a scan taken at `source` into the frame of one taken at `target`.
v1::Pose relative_pose(const Pose& target, const Pose& source);

}  // namespace pointserve::sim
