#pragma once

#include <ostream>
#include <random>
#include <string_view>
#include <vector>

#include "gpu/cloud/layout.hpp"
#include "gpu/math/rigid.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::v1 {
class PointCloud;
}

namespace pointserve::gpu {

// A cloud in ordinary memory. It reads and writes values without the engine's code.
struct HostCloud {
  Layout layout = Layout::xyz();
  std::vector<std::byte> bytes;
  Vec3d origin;

  uint32_t size() const { return bytes.size() / layout.stride(); }
  std::span<const std::byte> row(size_t i) const {
    return std::span(bytes).subspan(i * layout.stride(), layout.stride());
  }

  double get(size_t i, std::string_view field) const;
  void set(size_t i, std::string_view field, double value);

  // In the user's coordinates.
  Vec3d position(size_t i) const;
  std::vector<Vec3d> positions() const;
  // Appends a point whose other fields are zero, and returns its index.
  uint32_t add(Vec3d position);

  HostCloud subset(const std::vector<uint32_t>& indices) const;
};

HostCloud cloud_of(const std::vector<Vec3d>& positions, const Layout& layout = Layout::xyz());
HostCloud from_message(const v1::PointCloud& message);

HostCloud sample_cloud(std::string_view data_file);
Pose sample_pose(std::string_view data_file);

// The simulator's street, seen from (x, y) while heading at `yaw`.
HostCloud street_scan(double x = 0, double y = 0, double yaw = 0, uint64_t seed = 0);

// Clumps of very different density, with some points repeated.
std::vector<Vec3d> clumpy_points(std::mt19937& random, size_t count);

Layout float64_layout();
// Those of Velodyne, Ouster, Livox and Hesai.
std::vector<Layout> driver_layouts();

template <class T>
std::ostream& operator<<(std::ostream& out, const Vec3<T>& v) {
  return out << '(' << v.x << ", " << v.y << ", " << v.z << ')';
}

}  // namespace pointserve::gpu
