#include "gpu/filters/deskew.hpp"

#include <fmt/core.h>

#include "gpu/filters/point_steps.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/reduce.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

constexpr double kMaxPoses = 1024;
constexpr double kLongestScan = 100;  // Seconds.

struct WidenSpan {
  struct Value {
    double first = kUnbounded;
    double last = -kUnbounded;

    POINTSERVE_HD void merge(const Value& other) {
      first = lesser(first, other.first);
      last = greater(last, other.last);
    }
  };

  WholeScan scan;
  Trajectory* trajectory;

  POINTSERVE_HD void add(Value& span, uint32_t i) const {
    const double time = scan.times.seconds(scan.rows.row(i));
    // Some drivers leave the time of a hole or a no-return at zero, which is no absolute time.
    const Vec3d point = scan.rows.stored(i);
    const bool blank = scan.times.absolute && scan.times.column.get(scan.rows.row(i)) == 0 &&
                       (!is_finite(point) || point == Vec3d{});
    if (std::isfinite(time) && !blank) span.merge({time, time});
  }

  POINTSERVE_HD void finish(Value span) const {
    span.merge({trajectory->first, trajectory->last});
    trajectory->first = span.first;
    trajectory->last = span.last;
  }
};

// Restates each knot in the sensor's frame at the reference time.
struct ReferKnot {
  Trajectory* trajectory;
  Trajectory given;    // For poses.
  const Pose* motion;  // Instead of poses.
  double share;
  std::optional<double> reference_time;

  POINTSERVE_HD void operator()(uint32_t k) const {
    const bool empty = !(trajectory->first <= trajectory->last);
    const double first = empty ? 0 : trajectory->first;
    const double last = empty ? 0 : trajectory->last;
    const double time = reference_time.value_or(first + share * (last - first));

    const Knot knot = motion != nullptr ? Knot::between(first, {}, last, *motion) : given.knots[k];
    const Pose back = (motion != nullptr ? knot.at(time) : given.at(time)).inverse();
    trajectory->knots[k] = {knot.time, back * knot.pose, knot.turn_rate,
                            back.rotation * knot.velocity};
    if (k == 0) trajectory->reference_time = time;
  }
};

std::vector<Knot> knots_of(const std::vector<StampedPose>& poses, Stamp stamp) {
  require_between("the number of poses", static_cast<double>(poses.size()), 2, kMaxPoses);
  std::vector<Knot> knots;
  for (size_t i = 1; i < poses.size(); ++i) {
    if (poses[i].stamp <= poses[i - 1].stamp) {
      throw InvalidArgument(fmt::format("poses[{}] is not later than the pose before it", i));
    }
    knots.push_back(Knot::between(seconds_between(stamp, poses[i - 1].stamp), poses[i - 1].pose,
                                  seconds_between(stamp, poses[i].stamp), poses[i].pose));
  }
  return knots;
}

// The times that the poses speak for: their own, and one gap more at each end.
Interval coverage(const std::vector<StampedPose>& poses, Stamp stamp) {
  const auto time = [&](size_t i) { return seconds_between(stamp, poses[i].stamp); };
  return {2 * time(0) - time(1), 2 * time(poses.size() - 1) - time(poses.size() - 2)};
}

// Spread over a wrong span, a motion would move the points wrongly and look like success.
void require_one_scan(const Trajectory& trajectory, uint32_t points, bool may_be_instant) {
  const double span = trajectory.last - trajectory.first;
  if (points > 1 && ((span == 0 && !may_be_instant) || span > kLongestScan)) {
    throw InvalidArgument(
        fmt::format("the points' times span {:.6g} s, which is not one moving scan; check the time "
                    "field and its unit",
                    span));
  }
}

void require_covered(const Trajectory& trajectory, Interval covered) {
  if (trajectory.first > trajectory.last) return;
  for (const double time : {trajectory.first, trajectory.last, trajectory.reference_time}) {
    if (covered.holds(time)) continue;
    throw InvalidArgument(fmt::format(
        "deskew needs the sensor's pose {:.6g} s from the cloud's stamp, but the poses cover only "
        "{:.6g} to {:.6g} s; check that both use one clock",
        time, covered.min, covered.max));
  }
}

}  // namespace

Rules rules_for(Executor& executor, Cloud& cloud, const Deskew& step) {
  if (const char* obstacle = cloud.time.obstacle()) {
    throw InvalidArgument(std::string("the cloud cannot be deskewed: ") + obstacle);
  }
  const TimeReader times = cloud.time.reader(cloud.layout);
  const Stamp stamp = cloud.time.stamp.value_or(0);

  ReferKnot refer{.given = {nullptr, 1}};
  if (const auto* reference = std::get_if<Stamp>(&step.reference)) {
    refer.reference_time = seconds_between(stamp, *reference);
  } else {
    refer.share = std::get<double>(step.reference);
    require_between("reference", refer.share, 0, 1);
  }

  Interval covered{-kUnbounded, kUnbounded};
  if (const auto* poses = std::get_if<std::vector<StampedPose>>(&step.motion)) {
    const std::vector<Knot> knots = knots_of(*poses, stamp);
    refer.given = {executor.variables(std::span(knots)), static_cast<uint32_t>(knots.size())};
    covered = coverage(*poses, stamp);
  } else {
    refer.motion = executor.variable(std::get<Pose>(step.motion));
  }
  if (cloud.time.span_lost && (refer.motion != nullptr || !refer.reference_time)) {
    throw InvalidArgument(
        "the cloud was filtered in an earlier request, so the scan's start and end are lost; "
        "deskew it in that request, or give poses and reference_stamp");
  }

  const uint32_t knots = refer.given.knot_count;
  refer.trajectory = executor.variable(Trajectory{executor.allocate<Knot>(knots), knots});
  for (const WholeScan& scan : cloud.whole_scans()) {
    reduce(executor, scan.size, WidenSpan{scan, refer.trajectory});
  }
  for_each(executor, Count(knots), refer);

  cloud.time.points->deskewed = true;
  cloud.time.restamp = [trajectory = refer.trajectory, covered, by_motion = refer.motion != nullptr,
                        size = cloud.size, instant = step.may_be_instant](const Executor& done) {
    if (by_motion) require_one_scan(done.read(trajectory), done.read(size), instant);
    require_covered(done.read(trajectory), covered);
    return done.read(trajectory).reference_time;
  };
  return {NoReturnRule{}, DeskewRule{times, refer.trajectory, cloud.origin}};
}

}  // namespace pointserve::gpu
