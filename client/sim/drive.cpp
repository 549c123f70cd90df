#include "client/sim/drive.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace pointserve::sim {
namespace {

constexpr double kRoadStep = 0.1;
constexpr double kBendRadius = 12;
// Road beyond each end of the drive, so that there is something to see.
constexpr double kMargin = 100;

struct RoadPoint {
  double x = 0;
  double y = 0;
  double yaw = 0;
  double speed_limit = 0;
};

// Bends alternate left and right, so the road never meets itself.
class Road {
 public:
  Road(double length, uint64_t seed) : points_{{.x = -kMargin}} {
    std::mt19937_64 random(seed);
    extend(kMargin, 0);
    for (double side = 1; points_.size() * kRoadStep < length + 3 * kMargin; side = -side) {
      extend(std::uniform_real_distribution(80.0, 160.0)(random), 0);
      extend(kBendRadius * std::numbers::pi / 2, side / kBendRadius);
    }
  }

  // `along` is 0 where the drive starts.
  RoadPoint at(double along) const {
    const double place = std::max(0.0, (along + kMargin) / kRoadStep);
    const auto index = static_cast<size_t>(place);
    const RoadPoint& a = points_.at(index);
    const RoadPoint& b = points_.at(index + 1);
    const double share = place - std::floor(place);
    return {std::lerp(a.x, b.x, share), std::lerp(a.y, b.y, share), std::lerp(a.yaw, b.yaw, share),
            a.speed_limit};
  }

  // Carries a shape from beside a straight road to beside this one. False if it is then in the way.
  bool place(Vector& centre, double radius) const {
    const RoadPoint road = at(centre[0]);
    centre = {road.x - centre[1] * std::sin(road.yaw), road.y + centre[1] * std::cos(road.yaw),
              centre[2]};
    return std::ranges::none_of(points_, [&](const RoadPoint& point) {
      return std::hypot(point.x - centre[0], point.y - centre[1]) < radius + 1;
    });
  }

 private:
  void extend(double length, double curvature) {
    for (int i = 0; i * kRoadStep < length; ++i) {
      const RoadPoint last = points_.back();
      points_.push_back({last.x + kRoadStep * std::cos(last.yaw),
                         last.y + kRoadStep * std::sin(last.yaw), last.yaw + kRoadStep * curvature,
                         curvature == 0 ? 12.0 : 6.0});
    }
  }

  std::vector<RoadPoint> points_;
};

Scene along(const Road& road, const Scene& straight) {
  Scene bent{.planes = straight.planes};
  for (Box box : straight.boxes) {
    box.yaw += road.at(box.centre[0]).yaw;
    if (road.place(box.centre, std::hypot(box.size[0], box.size[1]) / 2)) bent.boxes.push_back(box);
  }
  for (Cylinder cylinder : straight.cylinders) {
    if (road.place(cylinder.centre, cylinder.radius)) bent.cylinders.push_back(cylinder);
  }
  return bent;
}

}  // namespace

Drive town_drive(double length, uint64_t seed, double period) {
  constexpr double kAcceleration = 2.5;
  constexpr double kBrakingDistance = 20;
  const Road road(length, seed);
  const auto pose_at = [&road](double distance) {
    const RoadPoint point = road.at(distance);
    return Pose{.x = point.x,
                .y = point.y,
                .z = Pose{}.z + 0.02 * std::sin(distance / 2.3),
                .roll = 0.008 * std::sin(distance / 3.1),
                .pitch = 0.006 * std::sin(distance / 1.9),
                .yaw = point.yaw};
  };

  Drive drive{along(road, street(seed, length))};
  for (double distance = 0, speed = 0; distance < length;) {
    const double limit =
        std::min(road.at(distance).speed_limit, road.at(distance + kBrakingDistance).speed_limit);
    speed += std::clamp(limit - speed, -kAcceleration * period, kAcceleration * period);
    const Pose start = pose_at(distance);
    distance += speed * period;
    drive.sweeps.push_back({start, pose_at(distance), seed + drive.sweeps.size()});
  }
  return drive;
}

}  // namespace pointserve::sim
