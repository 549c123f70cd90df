#include "client/sim/lidar.hpp"

#include <Eigen/Geometry>
#include <numbers>
#include <random>

#include "common/io/cloud.hpp"

namespace pointserve::sim {
namespace {

using Eigen::AngleAxisd;
using Eigen::Isometry3d;
using Eigen::Vector3d;

constexpr double kFar = std::numeric_limits<double>::infinity();

struct Ray {
  Vector3d origin;
  Vector3d direction;
};

struct Hit {
  double range = kFar;
  double cosine = 0;  // between the ray and the surface's normal
  double reflectivity = 0;
};

// The part of a ray that lies inside a convex solid, narrowed by one constraint after another.
class Span {
 public:
  void narrow(double enter, double leave, double cosine) {
    if (enter > enter_) {
      enter_ = enter;
      cosine_ = cosine;
    }
    leave_ = std::min(leave_, leave);
  }

  // To where |origin + t * direction| <= half_width.
  void narrow_to_slab(double origin, double direction, double half_width) {
    const double a = (-half_width - origin) / direction;
    const double b = (half_width - origin) / direction;
    narrow(std::min(a, b), std::max(a, b), std::abs(direction));
  }

  Hit hit(double reflectivity) const {
    return enter_ > 0 && enter_ <= leave_ ? Hit{enter_, cosine_, reflectivity} : Hit{};
  }

 private:
  double enter_ = -kFar;
  double leave_ = kFar;
  double cosine_ = 0;
};

Vector3d to_eigen(const Vector& v) {
  return {v[0], v[1], v[2]};
}

Isometry3d to_eigen(const Pose& pose) {
  return Eigen::Translation3d(pose.x, pose.y, pose.z) * AngleAxisd(pose.yaw, Vector3d::UnitZ()) *
         AngleAxisd(pose.pitch, Vector3d::UnitY()) * AngleAxisd(pose.roll, Vector3d::UnitX());
}

Hit intersect(const Ray& ray, const Plane& plane) {
  const double cosine = to_eigen(plane.normal).dot(ray.direction);
  const double range = (plane.offset - to_eigen(plane.normal).dot(ray.origin)) / cosine;
  return range > 0 ? Hit{range, std::abs(cosine), plane.reflectivity} : Hit{};
}

Hit intersect(const Ray& ray, const Box& box) {
  const Eigen::Matrix3d to_box = AngleAxisd(-box.yaw, Vector3d::UnitZ()).matrix();
  const Vector3d origin = to_box * (ray.origin - to_eigen(box.centre));
  const Vector3d direction = to_box * ray.direction;
  Span span;
  for (int axis = 0; axis < 3; ++axis) {
    span.narrow_to_slab(origin[axis], direction[axis], box.size[axis] / 2);
  }
  return span.hit(box.reflectivity);
}

Hit intersect(const Ray& ray, const Cylinder& cylinder) {
  const Vector3d origin = ray.origin - to_eigen(cylinder.centre);
  const double a = ray.direction.head<2>().squaredNorm();
  const double b = origin.head<2>().dot(ray.direction.head<2>());
  const double c = origin.head<2>().squaredNorm() - cylinder.radius * cylinder.radius;
  if (b * b < a * c) return {};
  const double root = std::sqrt(b * b - a * c);
  Span span;
  span.narrow((-b - root) / a, (-b + root) / a, root / cylinder.radius);
  span.narrow_to_slab(origin.z(), ray.direction.z(), cylinder.height / 2);
  return span.hit(cylinder.reflectivity);
}

Hit cast(const Ray& ray, const Scene& scene) {
  Hit nearest;
  const auto try_all = [&](const auto& shapes) {
    for (const auto& shape : shapes) {
      const Hit hit = intersect(ray, shape);
      if (hit.range < nearest.range) nearest = hit;
    }
  };
  try_all(scene.planes);
  try_all(scene.boxes);
  try_all(scene.cylinders);
  return nearest;
}

// What a column can meet. Its rays fan out in the x-z plane of `column`, toward +x.
Scene within_reach(const Scene& scene, const Isometry3d& column, double max_range) {
  const Isometry3d to_column = column.inverse();
  const auto reaches = [&](const Vector& centre, double radius) {
    const Vector3d p = to_column * to_eigen(centre);
    return std::abs(p.y()) <= radius && p.x() >= -radius && p.x() <= max_range + radius;
  };
  Scene near{.planes = scene.planes};
  for (const Box& box : scene.boxes) {
    if (reaches(box.centre, to_eigen(box.size).norm() / 2)) near.boxes.push_back(box);
  }
  for (const Cylinder& cylinder : scene.cylinders) {
    if (reaches(cylinder.centre, cylinder.radius + cylinder.height / 2)) {
      near.cylinders.push_back(cylinder);
    }
  }
  return near;
}

Isometry3d interpolate(const Isometry3d& from, const Isometry3d& to, double fraction) {
  return Eigen::Translation3d((1 - fraction) * from.translation() + fraction * to.translation()) *
         Eigen::Quaterniond(from.linear()).slerp(fraction, Eigen::Quaterniond(to.linear()));
}

struct [[gnu::packed]] Point {
  float x, y, z, intensity;
  uint16_t ring;
  float time;
};

v1::PointCloud to_cloud(const std::vector<Point>& points) {
  v1::PointCloud cloud;
  for (const char* name : {"x", "y", "z", "intensity"}) {
    io::append_field(cloud, name, v1::SCALAR_TYPE_FLOAT32);
  }
  io::append_field(cloud, "ring", v1::SCALAR_TYPE_UINT16);
  io::append_field(cloud, "time", v1::SCALAR_TYPE_FLOAT32);
  cloud.set_width(points.size());
  cloud.set_height(1);
  cloud.mutable_buffer()->set_data(
      std::string(reinterpret_cast<const char*>(points.data()), points.size() * sizeof(Point)));
  return cloud;
}

}  // namespace

v1::PointCloud scan(const Scene& scene, const Sweep& sweep, const Lidar& lidar) {
  std::vector<Vector3d> beams;
  for (int ring = 0; ring < lidar.beams; ++ring) {
    const double elevation = std::lerp(lidar.lowest_elevation, lidar.highest_elevation,
                                       ring / std::max(lidar.beams - 1.0, 1.0));
    beams.emplace_back(std::cos(elevation), 0, std::sin(elevation));
  }
  const Isometry3d start = to_eigen(sweep.pose);
  const Isometry3d end = to_eigen(sweep.end_pose.value_or(sweep.pose));
  std::mt19937_64 random(sweep.seed);
  std::normal_distribution<double> noise;

  std::vector<Point> points;
  for (uint32_t index = 0; index < lidar.columns; ++index) {
    const double turn = static_cast<double>(index) / lidar.columns;
    const Eigen::Matrix3d spin =
        AngleAxisd(2 * std::numbers::pi * turn, Vector3d::UnitZ()).matrix();
    const Isometry3d column = interpolate(start, end, turn).rotate(spin);
    const Scene near = within_reach(scene, column, lidar.max_range);
    for (uint16_t ring = 0; ring < lidar.beams; ++ring) {
      const Hit hit = cast({column.translation(), column.linear() * beams[ring]}, near);
      if (hit.range > lidar.max_range) continue;
      const double range = hit.range + lidar.range_noise * noise(random);
      const Eigen::Vector3f p = (spin * beams[ring] * range).cast<float>();
      points.push_back({p.x(), p.y(), p.z(), static_cast<float>(hit.reflectivity * hit.cosine),
                        ring, static_cast<float>(turn * lidar.period)});
    }
  }
  return to_cloud(points);
}

v1::Pose relative_pose(const Pose& target, const Pose& source) {
  const Eigen::Matrix4d matrix = (to_eigen(target).inverse() * to_eigen(source)).matrix();
  v1::Pose pose;
  for (int i = 0; i < 16; ++i) pose.add_matrix(matrix(i / 4, i % 4));
  return pose;
}

}  // namespace pointserve::sim
