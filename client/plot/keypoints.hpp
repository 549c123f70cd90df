#pragma once

#include <string>
#include <vector>

#include "client/plot/canvas.hpp"

// The pictures of image features.
namespace pointserve::plot {

struct Photo {
  std::string name;
  const v1::Image& image;
  std::vector<Spot> keypoints;
};

struct Match {
  size_t query;
  size_t train;
  uint32_t distance;
};

v1::Image draw_keypoints(const Photo& photo);

// Side by side, with lines for only the nearest matches, since more would hide the images.
v1::Image draw_matches(const Photo& query, const Photo& train, std::vector<Match> matches);

}  // namespace pointserve::plot
