#include "bench/filters/scenes.hpp"

#include <random>

#include "client/sim/lidar.hpp"
#include "common/io/cloud.hpp"
#include "common/io/cloud_file.hpp"

namespace pointserve::bench {
namespace {

using gpu::Vec3d;

std::vector<Vec3d> finite_points(const v1::PointCloud& cloud) {
  const io::CloudView view(cloud);
  std::vector<Vec3d> points;
  for (size_t i = 0; i < view.size(); ++i) {
    const auto [x, y, z] = view.position(i);
    if (gpu::is_finite(Vec3d{x, y, z})) points.push_back({x, y, z});
  }
  return points;
}

std::vector<Vec3d> resized(const std::vector<Vec3d>& scan, size_t size) {
  constexpr size_t kAcross = 10;
  std::vector<Vec3d> points(scan.empty() ? 0 : size);
  for (size_t i = 0; i < points.size(); ++i) {
    const size_t from = size < scan.size() ? i * scan.size() / size : i;
    const size_t copy = from / scan.size();
    const size_t row = copy / kAcross;
    points[i] = scan[from % scan.size()] + Vec3d{60.0 * (copy % kAcross), 40.0 * row, 0};
  }
  return points;
}

std::vector<Vec3d> room(size_t size) {
  const auto beams = static_cast<uint16_t>(std::sqrt(size / 4.0));
  return finite_points(sim::scan(sim::room(), {},
                                 {.beams = beams,
                                  .columns = static_cast<uint32_t>(size / beams),
                                  .lowest_elevation = -1,
                                  .highest_elevation = 0.8,
                                  .range_noise = 0.003}));
}

// A floor and a wall, with a lattice of boxes before them.
std::vector<Vec3d> depth_view(size_t size) {
  const auto height = static_cast<size_t>(std::sqrt(size * 0.75));
  const size_t width = size / height;
  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, 0.3);
  std::vector<Vec3d> points;
  for (size_t row = 0; row < height; ++row) {
    for (size_t column = 0; column < width; ++column) {
      const Vec3d ray{1.1 * column / width - 0.55, 0.82 * row / height - 0.41, 1};
      const bool on_box = std::sin(14 * ray.x) > 0.4 && std::sin(11 * ray.y) > 0.3;
      const double depth = std::min(on_box ? 1.6 + ray.x : 4 - ray.x, ray.y > 0 ? 0.9 / ray.y : 9);
      points.push_back(ray * (350 / std::round(350 / depth + noise(random))));
    }
  }
  return points;
}

}  // namespace

Scene make_scene(const std::string& name, size_t size) {
  if (name == "indoor") return {room(size), 0.02};
  if (name == "depth") return {depth_view(size), 0.006};
  return {
      resized(finite_points(name == "outdoor" ? sim::scan(sim::street()) : io::read_cloud(name)),
              size),
      0.1};
}

std::vector<NamedStep> steps_for(double detail) {
  const double far = 200 * detail;
  return {{"pass-through", gpu::PassThrough{"x", -far / 4, far / 4}},
          {"crop-box", gpu::CropBox{{-far, -far, -far}, {far, far, 2 * far}}},
          {"range", gpu::Range{far / 10, 2 * far}},
          {"transform", gpu::Transform{{gpu::rotation_by({0.1, 0.2, 0.3}), {1, 2, 3}}}},
          {"voxel-grid", gpu::VoxelGrid{2 * detail}},
          {"statistical-outliers", gpu::StatisticalOutliers{20, 1}},
          {"radius-outliers", gpu::RadiusOutliers{5 * detail, 5}},
          {"normals", gpu::Normals{20}},
          {"plane", gpu::Plane{2 * detail}},
          {"clusters", gpu::Clusters{3 * detail, 10}}};
}

}  // namespace pointserve::bench
