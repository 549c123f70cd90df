#pragma once

#include <limits>
#include <string>
#include <variant>

#include "gpu/cloud/cloud.hpp"
#include "gpu/math/rigid.hpp"

// The steps of a filter chain. proto/pointserve/v1/steps.proto says what each one means.

namespace pointserve::gpu {

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();

struct PassThrough {
  std::string field;
  double min = -kUnbounded;
  double max = kUnbounded;
  bool invert = false;
};

struct VoxelGrid {
  double leaf = 0;
  uint32_t min_points = 0;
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

struct StampedPose {
  Stamp stamp;
  Pose pose;
};

struct Deskew {
  // The motion over the scan, or poses.
  std::variant<Pose, std::vector<StampedPose>> motion;
  // A share of the scan, or a time.
  std::variant<double, Stamp> reference = 1.0;
};

struct StatisticalOutliers {
  uint32_t neighbors = 0;
  double stddev = 1;
};

struct RadiusOutliers {
  double radius = 0;
  uint32_t min_neighbors = 1;
};

struct Normals {
  uint32_t neighbors = 0;
  std::optional<Vec3d> viewpoint;
};

struct Plane {
  double threshold = 0;
  uint32_t iterations = 50;
  bool keep_inliers = true;
  uint64_t seed = 0;
};

struct Clusters {
  double tolerance = 0;
  uint32_t min_size = 0;
  uint32_t max_size = std::numeric_limits<uint32_t>::max();
};

using Step = std::variant<PassThrough, VoxelGrid, CropBox, Range, Transform, SensorPose, Deskew,
                          StatisticalOutliers, RadiusOutliers, Normals, Plane, Clusters>;

struct PlaneReport {
  std::optional<std::array<double, 4>> coefficients;
  uint32_t inliers = 0;
};

struct Cluster {
  uint32_t size;
  Box<double> box;
};

struct ClustersReport {
  uint32_t count = 0;
  std::vector<Cluster> largest;
};

struct StepReport {
  uint32_t points_in = 0;
  uint32_t points_out = 0;
  uint32_t non_finite = 0;
  uint32_t no_returns = 0;
  std::variant<std::monostate, PlaneReport, ClustersReport> detail;
};

// A cloud after some steps, with a report for each. Reading one can still throw InvalidArgument,
// for a fault that only the points revealed.
struct Filtered {
  Cloud cloud;
  std::vector<Pending<StepReport>> reports;
};

// The result of one step that has only its sizes to report.
inline Filtered with_sizes(Count before, Cloud after) {
  const Count size = after.size;
  return {std::move(after), {[before, size](const Executor& done) {
            return StepReport{done.read(before), done.read(size)};
          }}};
}

// The steps that look at more than one point at a time. Their clouds must be finite.
Filtered apply(Executor& executor, const Cloud& cloud, const StatisticalOutliers& step);
Filtered apply(Executor& executor, const Cloud& cloud, const RadiusOutliers& step);
Filtered apply(Executor& executor, const Cloud& cloud, const Normals& step);
Filtered apply(Executor& executor, const Cloud& cloud, const Plane& step);
Filtered apply(Executor& executor, const Cloud& cloud, const Clusters& step);

}  // namespace pointserve::gpu
