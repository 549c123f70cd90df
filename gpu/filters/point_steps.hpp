#pragma once

#include <limits>
#include <string>

#include "gpu/filters/step.hpp"

namespace pointserve::gpu {

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();

struct PassThrough {
  std::string field;
  double min = -kUnbounded;
  double max = kUnbounded;
  bool invert = false;
};

struct CropBox {
  Vec3d min;
  Vec3d max;
  bool invert = false;
  std::optional<Pose> pose;
};

struct Range {
  double min = 0;
  double max = kUnbounded;
  bool invert = false;
};

struct Transform {
  AffineMap map;
};

// A transform that first drops no-returns.
struct SensorPose {
  Pose pose;
};

Rules rules_for(Executor& executor, Cloud& cloud, const PassThrough& step);
Rules rules_for(Executor& executor, Cloud& cloud, const CropBox& step);
Rules rules_for(Executor& executor, Cloud& cloud, const Range& step);
Rules rules_for(Executor& executor, Cloud& cloud, const Transform& step);
Rules rules_for(Executor& executor, Cloud& cloud, const SensorPose& step);

}  // namespace pointserve::gpu
