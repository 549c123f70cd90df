#include "gpu/filters/point_steps.hpp"

#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

Interval interval_of(double min, double max, double origin = 0) {
  if (!(min <= max)) {
    throw InvalidArgument("min " + show(min) + " must not be above max " + show(max));
  }
  return {min - origin, max - origin};
}

}  // namespace

Rules rules_for(Executor& /*executor*/, Cloud& cloud, const PassThrough& step) {
  const Field& field = cloud.layout.require(step.field);
  if (const std::optional<uint32_t> axis = cloud.layout.axis_of(field)) {
    return {AxisRule{*axis, interval_of(step.min, step.max, cloud.origin[*axis]), step.invert}};
  }
  return {FieldRule{field.column(), interval_of(step.min, step.max), step.invert}};
}

Rules rules_for(Executor& /*executor*/, Cloud& cloud, const CropBox& step) {
  const auto along = [&](uint32_t axis) {
    return interval_of(step.min[axis], step.max[axis], step.pose ? 0 : cloud.origin[axis]);
  };
  const BoxRule box{along(0), along(1), along(2), step.invert};
  if (!step.pose) return {box};
  return {PosedBoxRule{box, step.pose->inverse() * shift_by(cloud.origin)}};
}

Rules rules_for(Executor& /*executor*/, Cloud& cloud, const Range& step) {
  require_between("min", step.min, 0, kUnbounded);
  return {RangeRule{cloud.origin, interval_of(step.min, step.max), step.invert}};
}

Rules rules_for(Executor& /*executor*/, Cloud& cloud, const Transform& step) {
  // Where stored coordinates of zero go becomes the origin, if float32 could not reach that far.
  const Vec3d zero = step.map * cloud.origin;
  const bool float64 = cloud.layout.has_float64_axes();
  cloud.origin = !float64 && norm(zero) > kFloat32Reach ? zero : Vec3d{};
  const AffineMap stored{step.map.linear, zero - cloud.origin};
  if (!is_finite(zero)) throw InvalidArgument("matrix moves the cloud beyond float64's range");

  if (float64) cloud.anchor = stored * cloud.anchor;
  if (cloud.sensors.empty()) cloud.sensors.emplace_back();
  for (Vec3d& sensor : cloud.sensors) sensor = stored * sensor;
  return {MoveRule{stored, step.map.normal_map()}};
}

Rules rules_for(Executor& executor, Cloud& cloud, const SensorPose& step) {
  const Transform move{{step.pose.rotation, step.pose.translation}};
  return {NoReturnRule{}, rules_for(executor, cloud, move).front()};
}

}  // namespace pointserve::gpu
