#pragma once

#include <array>
#include <memory>
#include <vector>

#include "gpu/filters/step.hpp"

// The steps as PCL does them, for tests and benchmarks.
namespace pointserve::peer {

struct PclAnswer {
  std::vector<int> kept;                      // For steps that remove points.
  std::vector<gpu::Vec3f> points;             // For those that make or move them.
  std::vector<std::array<float, 4>> normals;  // With the curvature.
  std::vector<std::vector<int>> clusters;     // The largest first.
  double seconds = 0;                         // PCL's own calls alone.
};

// False if the build found no PCL.
bool has_pcl();

// Empty for a step that PCL lacks.
std::optional<PclAnswer> run_pcl(const std::vector<gpu::Vec3d>& points, const gpu::Step& step);

}  // namespace pointserve::peer
