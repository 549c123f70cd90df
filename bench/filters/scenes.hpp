#pragma once

#include <string>
#include <vector>

#include "gpu/filters/steps.hpp"

namespace pointserve::bench {

struct Scene {
  std::vector<gpu::Vec3d> points;
  double detail;  // The length to which the steps' parameters are scaled.
};

// About `size` points of:
//   outdoor   lidar scans of a street, thinned or laid side by side as in a map;
//   indoor    one room, scanned ever more finely;
//   depth     a depth camera's view, with stepped depths, at ever more pixels;
// or of a file, thinned or repeated like the street.
Scene make_scene(const std::string& name, size_t size);

struct NamedStep {
  const char* name;
  gpu::Step step;
};

std::vector<NamedStep> steps_for(double detail);

}  // namespace pointserve::bench
