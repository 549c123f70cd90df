#pragma once

// Steps that treat each point by itself, as values that one kernel interprets. So any run of such
// steps is one pass, and one graph serves them all.

#include <variant>

#include "gpu/cloud/scan_time.hpp"
#include "gpu/filters/trajectory.hpp"

namespace pointserve::gpu {

// A point on its way through the rules. Each rule may move it, and says whether it stays.
template <class Real>
struct PassingPoint {
  const std::byte* row;
  Vec3<Real> position;  // As stored, also between moves, so that fusing steps changes no result.
  Vec3d normal;

  POINTSERVE_HD Vec3d exact() const { return position.template as<double>(); }

  POINTSERVE_HD bool move_to(Vec3d moved) {
    position = moved.as<Real>();
    return is_finite(position);
  }
};

struct Interval {
  double min;
  double max;

  // A float32 value meets float32 bounds, as in PCL, so that a maximum of 0.1 keeps 0.1f.
  template <class Real>
  POINTSERVE_HD bool holds(Real value) const {
    return (value >= static_cast<Real>(min)) & (value <= static_cast<Real>(max));
  }
};

struct AxisRule {
  uint32_t axis;
  Interval interval;
  bool invert;

  template <class Real>
  POINTSERVE_HD bool operator()(const PassingPoint<Real>& point) const {
    return interval.holds(point.position[axis]) != invert;
  }
};

struct FieldRule {
  Column column;
  Interval interval;
  bool invert;

  template <class Real>
  POINTSERVE_HD bool operator()(const PassingPoint<Real>& point) const {
    return column.type == ScalarType::kFloat32 ? keeps(load_real<float>(point.row + column.offset))
                                               : keeps(column.get(point.row));
  }

  template <class Value>
  POINTSERVE_HD bool keeps(Value value) const {
    return std::isfinite(value) & (interval.holds(value) != invert);
  }
};

struct BoxRule {
  Interval x, y, z;
  bool invert;

  template <class Real>
  POINTSERVE_HD bool operator()(const PassingPoint<Real>& point) const {
    const Vec3<Real> p = point.position;
    return static_cast<bool>(x.holds(p.x) & y.holds(p.y) & z.holds(p.z)) != invert;
  }
};

struct PosedBoxRule {
  BoxRule box;
  Pose to_box;

  template <class Real>
  POINTSERVE_HD bool operator()(const PassingPoint<Real>& point) const {
    return box(PassingPoint<Real>{point.row, (to_box * point.exact()).template as<Real>()});
  }
};

struct RangeRule {
  Vec3d origin;
  Interval interval;
  bool invert;

  template <class Real>
  POINTSERVE_HD bool operator()(const PassingPoint<Real>& point) const {
    const double distance = norm(point.exact() + origin);
    return (origin == Vec3d{} ? interval.holds(static_cast<Real>(distance))
                              : interval.holds(distance)) != invert;
  }
};

struct NoReturnRule {
  template <class Real>
  POINTSERVE_HD bool operator()(const PassingPoint<Real>& point) const {
    return !(point.position == Vec3<Real>{});
  }
};

struct MoveRule {
  AffineMap map;
  Mat3<double> normal_map;

  template <class Real>
  POINTSERVE_HD bool operator()(PassingPoint<Real>& point) const {
    point.normal = normal_map * point.normal;
    return point.move_to(map * point.exact());
  }
};

struct DeskewRule {
  TimeReader times;
  const Trajectory* trajectory;  // In the sensor's frame at the reference time.
  Vec3d origin;

  template <class Real>
  POINTSERVE_HD bool operator()(PassingPoint<Real>& point) const {
    const Pose pose = trajectory->at(times.seconds(point.row));
    point.normal = pose.rotation * point.normal;
    return point.move_to(pose * (point.exact() + origin) - origin);
  }
};

using PointRule = std::variant<AxisRule, FieldRule, BoxRule, PosedBoxRule, RangeRule, NoReturnRule,
                               MoveRule, DeskewRule>;

// std::visit does not compile for the device.
template <size_t kKind = 0, class Real>
POINTSERVE_HD bool passes(const PointRule& rule, PassingPoint<Real>& point) {
  if (const auto* own = std::get_if<kKind>(&rule)) return (*own)(point);
  if constexpr (kKind + 1 < std::variant_size_v<PointRule>) {
    return passes<kKind + 1>(rule, point);
  } else {
    return false;
  }
}

}  // namespace pointserve::gpu
