#pragma once

#include <array>
#include <cstdint>
#include <vector>

// Worlds for the lidar simulator, in metres, with z up and the ground at z = 0. A surface's
// reflectivity, 0 to 1, is the intensity of a ray that meets it squarely.
namespace pointserve::sim {

using Vector = std::array<double, 3>;

// The points p with dot(normal, p) = offset. The normal has length 1.
struct Plane {
  Vector normal;
  double offset = 0;
  double reflectivity = 0.3;
};

// Turned about z by `yaw` radians.
struct Box {
  Vector centre;
  Vector size;
  double yaw = 0;
  double reflectivity = 0.5;
};

// Upright, with closed ends.
struct Cylinder {
  Vector centre;
  double radius = 0;
  double height = 0;
  double reflectivity = 0.7;
};

struct Scene {
  std::vector<Plane> planes;
  std::vector<Box> boxes;
  std::vector<Cylinder> cylinders;
};

// Houses, parked cars, poles and trees, from 100 m before x = 0 to 100 m after x = `length`.
// The road is clear for |y| < 2.5.
Scene street(uint64_t seed = 0, double length = 0);

// 12 x 8 x 3 m around the origin, with furniture along the walls.
Scene room();

// 3 m wide and high, and endless along x, so that nothing fixes a position along it.
Scene corridor();

}  // namespace pointserve::sim
