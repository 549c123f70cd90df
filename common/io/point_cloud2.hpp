#pragma once

#include <string>

#include "common/io/format.hpp"

// One serialised sensor_msgs/PointCloud2, with its frame and stamp.
namespace pointserve::io {

// ROS 2's CDR, in either byte order.
CloudFile parse_ros2_message(std::string file);
CloudFile parse_ros1_message(std::string file);

}  // namespace pointserve::io
