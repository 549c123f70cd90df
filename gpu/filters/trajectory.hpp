#pragma once

#include "gpu/math/rigid.hpp"

namespace pointserve::gpu {

// A pose of the sensor, and its steady motion from there to the next.
struct Knot {
  double time;
  Pose pose;
  Vec3d turn_rate;  // In the pose's own frame.
  Vec3d velocity;

  POINTSERVE_HD static Knot between(double start, const Pose& from, double end, const Pose& to) {
    const double rate = end > start ? 1 / (end - start) : 0;
    return {start, from, turn_of(from.rotation.transposed() * to.rotation) * rate,
            (to.translation - from.translation) * rate};
  }

  POINTSERVE_HD Pose at(double when) const {
    return {pose.rotation * rotation_by(turn_rate * (when - time)),
            pose.translation + velocity * (when - time)};
  }
};

// Where the sensor was during a scan. Times are seconds from the cloud's stamp.
struct Trajectory {
  Knot* knots;
  uint32_t knot_count;
  // The whole scan's span; empty until measured.
  double first = std::numeric_limits<double>::infinity();
  double last = -std::numeric_limits<double>::infinity();
  double reference_time = 0;

  // Outside the knots, the nearest one's motion goes on.
  POINTSERVE_HD Pose at(double time) const {
    uint32_t knot = 0;
    for (uint32_t left = knot_count; left > 1; left -= left / 2) {
      if (knots[knot + left / 2].time <= time) knot += left / 2;
    }
    return knots[knot].at(time);
  }
};

}  // namespace pointserve::gpu
