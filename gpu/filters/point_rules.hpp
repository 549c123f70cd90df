#pragma once

// Steps that treat each point by itself, as values that one kernel interprets. So any run of such
// steps is one pass, and one graph serves them all.

#include <variant>

#include "gpu/cloud/scan_time.hpp"
#include "gpu/filters/trajectory.hpp"

namespace pointserve::gpu {

POINTSERVE_HD double round_to_float32(double value) {
  auto bits = bits_as<uint32_t>(static_cast<float>(value));
#ifndef __CUDA_ARCH__
  asm("" : "+r"(bits));  // GCC 12's vectoriser drops a narrowing that is widened again.
#endif
  return bits_as<float>(bits);
}

// A point on its way through the rules. Each rule may move it, and says whether it stays.
struct PassingPoint {
  const std::byte* row;
  Vec3d position;  // As stored.
  Vec3d normal;
  bool float64;

  // To the cloud's precision, so that fusing steps changes no result.
  POINTSERVE_HD double rounded(double value) const {
    return float64 ? value : round_to_float32(value);
  }
  POINTSERVE_HD Vec3d rounded(Vec3d v) const { return {rounded(v.x), rounded(v.y), rounded(v.z)}; }

  POINTSERVE_HD bool move_to(Vec3d moved) {
    position = rounded(moved);
    return is_finite(position);
  }
};

struct Interval {
  double min;
  double max;

  POINTSERVE_HD bool holds(double value) const { return (value >= min) & (value <= max); }
};

struct AxisRule {
  uint32_t axis;
  Interval interval;
  bool invert;

  POINTSERVE_HD bool operator()(const PassingPoint& point) const {
    return interval.holds(point.position[axis]) != invert;
  }
};

struct FieldRule {
  Column column;
  Interval interval;
  bool invert;

  POINTSERVE_HD bool operator()(const PassingPoint& point) const {
    const double value = column.get(point.row);
    return std::isfinite(value) && interval.holds(value) != invert;
  }
};

struct BoxRule {
  Interval x, y, z;
  bool invert;
  bool posed;
  Pose to_box;

  POINTSERVE_HD bool operator()(const PassingPoint& point) const {
    const Vec3d p = posed ? point.rounded(to_box * point.position) : point.position;
    return static_cast<bool>(x.holds(p.x) & y.holds(p.y) & z.holds(p.z)) != invert;
  }
};

struct RangeRule {
  Vec3d origin;
  Interval interval;
  bool invert;
  bool in_float32;

  POINTSERVE_HD bool operator()(const PassingPoint& point) const {
    const double distance = norm(point.position + origin);
    return interval.holds(in_float32 ? round_to_float32(distance) : distance) != invert;
  }
};

struct NoReturnRule {
  POINTSERVE_HD bool operator()(const PassingPoint& point) const {
    return !(point.position == Vec3d{});
  }
};

struct MoveRule {
  AffineMap map;
  Mat3<double> normal_map;

  POINTSERVE_HD bool operator()(PassingPoint& point) const {
    point.normal = normal_map * point.normal;
    return point.move_to(map * point.position);
  }
};

struct DeskewRule {
  TimeReader times;
  const Trajectory* trajectory;  // In the sensor's frame at the reference time.
  Vec3d origin;

  POINTSERVE_HD bool operator()(PassingPoint& point) const {
    const Pose pose = trajectory->at(times.seconds(point.row));
    point.normal = pose.rotation * point.normal;
    return point.move_to(pose * (point.position + origin) - origin);
  }
};

using PointRule =
    std::variant<AxisRule, FieldRule, BoxRule, RangeRule, NoReturnRule, MoveRule, DeskewRule>;

// std::visit does not compile for the device.
template <size_t kKind = 0>
POINTSERVE_HD bool passes(const PointRule& rule, PassingPoint& point) {
  if (const auto* own = std::get_if<kKind>(&rule)) return (*own)(point);
  if constexpr (kKind + 1 < std::variant_size_v<PointRule>) {
    return passes<kKind + 1>(rule, point);
  } else {
    return false;
  }
}

}  // namespace pointserve::gpu
