#pragma once

#include <string>

#include "client/cli/requests.hpp"
#include "client/plot/panel.hpp"

// --plot: turns a command's frames and results into a PNG file.
namespace pointserve::cli {

// Makes the request's `finish` also write a picture of its last operation, which is a filter, a
// registration, a detection or a match.
void add_picture(Request& request, const std::string& file);

// Collects a tracker's poses, and a bounded sample of what its frames saw.
class TrajectoryPicture {
 public:
  explicit TrajectoryPicture(size_t frames) : frames_(frames) {}

  // Call these in turn for each frame.
  void add_cloud(const v1::PointCloud& cloud);
  void add_response(const v1::TrackingResponse& response);

  std::string png() const;

 private:
  size_t frames_;
  plot::Points latest_;
  plot::Points scene_;
  std::vector<plot::Waypoint> path_;
  plot::Position up_{0, 0, 1};
};

}  // namespace pointserve::cli
