#pragma once

#include <string>
#include <vector>

#include "common/io/cloud.hpp"
#include "pointserve/v1/geometry.pb.h"

namespace pointserve::plot {

using io::Position;

// What a picture needs of a cloud: its finite points, and what to colour them by.
struct Points {
  enum class Meaning { kHeight, kMeasurement, kCategory, kColour };

  std::vector<Position> positions;
  Meaning meaning = Meaning::kHeight;
  std::string field = "z";
  // One for each position, unless they are coloured by height.
  std::vector<double> values;
  // Made from a depth image, and so in a camera's frame.
  bool from_camera = false;
};

// Of a cloud or a depth image. Without a field they are coloured by their labels or else their
// colours, if they have any, and otherwise by z.
Points read_points(const v1::PointCloud& cloud, const std::string& field = "");

// An empty pose is the identity.
Position transformed(const v1::Pose& pose, const Position& position);
Points transformed(const v1::Pose& pose, Points points);

// At most `most` of them, evenly spread through the list.
std::vector<Position> thinned(const std::vector<Position>& positions, size_t most);

}  // namespace pointserve::plot
