#include "server/operations/steps.hpp"

#include "gpu/filters/deskew.hpp"
#include "gpu/filters/normals.hpp"
#include "gpu/filters/outliers.hpp"
#include "gpu/filters/point_steps.hpp"
#include "gpu/filters/voxel_grid.hpp"
#include "gpu/segmentation/clusters.hpp"
#include "gpu/segmentation/plane.hpp"
#include "server/frame/convert.hpp"
#include "server/frame/enums.hpp"

namespace pointserve::server {
namespace {

gpu::Step to_step(const v1::PassThrough& step) {
  return gpu::PassThrough{step.field(), step.has_min() ? step.min() : -gpu::kUnbounded,
                          step.has_max() ? step.max() : gpu::kUnbounded, step.invert()};
}

gpu::Step to_step(const v1::VoxelGrid& step) {
  return gpu::VoxelGrid{step.leaf(), step.min_points()};
}

gpu::Step to_step(const v1::CropBox& step) {
  if (!step.has_min() || !step.has_max()) throw invalid("a crop box needs both min and max");
  return gpu::CropBox{to_vector(step.min()), to_vector(step.max()), step.invert(),
                      step.has_pose() ? std::optional(to_pose(step.pose(), "pose")) : std::nullopt};
}

gpu::Step to_step(const v1::Range& step) {
  return gpu::Range{step.min(), step.has_max() ? step.max() : gpu::kUnbounded, step.invert()};
}

gpu::Step to_step(const v1::Transform& step) {
  const auto& matrix = step.matrix().matrix();
  return gpu::Transform{gpu::affine_from_matrix(std::span(matrix.data(), matrix.size()), "matrix")};
}

gpu::Step to_step(const v1::Deskew& step) {
  if (step.has_motion() != step.poses().empty())
    throw invalid("deskew needs either motion or poses");
  if (step.has_reference() && step.has_reference_stamp()) {
    throw invalid("give reference or reference_stamp, not both");
  }
  std::vector<gpu::StampedPose> poses;
  for (const v1::StampedPose& pose : step.poses()) {
    poses.push_back({to_stamp(pose.stamp()), to_pose(pose.pose(), "one of the poses")});
  }
  gpu::Deskew deskew{std::move(poses)};
  if (step.has_motion()) deskew.motion = to_pose(step.motion(), "motion");
  if (step.has_reference()) deskew.reference = step.reference();
  if (step.has_reference_stamp()) deskew.reference = to_stamp(step.reference_stamp());
  return deskew;
}

gpu::Step to_step(const v1::StatisticalOutliers& step) {
  gpu::StatisticalOutliers outliers{step.neighbors()};
  if (step.has_stddev()) outliers.stddev = step.stddev();
  return outliers;
}

gpu::Step to_step(const v1::RadiusOutliers& step) {
  gpu::RadiusOutliers outliers{step.radius()};
  if (step.has_min_neighbors()) outliers.min_neighbors = step.min_neighbors();
  return outliers;
}

gpu::Step to_step(const v1::Normals& step) {
  return gpu::Normals{step.neighbors(), step.has_viewpoint()
                                            ? std::optional(to_vector(step.viewpoint()))
                                            : std::nullopt};
}

gpu::Step to_step(const v1::Plane& step) {
  gpu::Plane plane{.threshold = step.threshold(),
                   .keep_inliers = known("keep", step.keep()) != v1::PLANE_KEEP_OUTLIERS,
                   .seed = step.seed()};
  if (step.has_iterations()) plane.iterations = step.iterations();
  return plane;
}

gpu::Step to_step(const v1::Clusters& step) {
  gpu::Clusters clusters{step.tolerance(), step.min_size()};
  if (step.has_max_size()) clusters.max_size = step.max_size();
  return clusters;
}

gpu::Step to_step(const v1::Step& step) {
  // clang-format off
  switch (step.kind_case()) {
    case v1::Step::kPassThrough: return to_step(step.pass_through());
    case v1::Step::kVoxelGrid: return to_step(step.voxel_grid());
    case v1::Step::kCropBox: return to_step(step.crop_box());
    case v1::Step::kRange: return to_step(step.range());
    case v1::Step::kTransform: return to_step(step.transform());
    case v1::Step::kDeskew: return to_step(step.deskew());
    case v1::Step::kStatisticalOutliers: return to_step(step.statistical_outliers());
    case v1::Step::kRadiusOutliers: return to_step(step.radius_outliers());
    case v1::Step::kNormals: return to_step(step.normals());
    case v1::Step::kPlane: return to_step(step.plane());
    case v1::Step::kClusters: return to_step(step.clusters());
    case v1::Step::KIND_NOT_SET: break;
  }
  // clang-format on
  throw invalid("the step is empty, or of a kind that this server does not know");
}

void describe(const gpu::PlaneReport& plane, v1::PlaneReport& message) {
  message.set_inliers(plane.inliers);
  if (plane.coefficients) {
    message.mutable_coefficients()->Add(plane.coefficients->begin(), plane.coefficients->end());
  }
}

void describe(const gpu::ClustersReport& clusters, v1::ClustersReport& message) {
  message.set_count(clusters.count);
  for (const gpu::Cluster& cluster : clusters.largest) {
    v1::Cluster& described = *message.add_clusters();
    described.set_size(cluster.size);
    server::describe(cluster.box.min, *described.mutable_min());
    server::describe(cluster.box.max, *described.mutable_max());
  }
}

}  // namespace

std::vector<gpu::Step> to_steps(const Steps& steps) {
  std::vector<gpu::Step> all;
  for (const v1::Step& step : steps) {
    all.push_back(
        within("steps[" + std::to_string(all.size()) + "]", [&] { return to_step(step); }));
  }
  return all;
}

void describe(const gpu::StepReport& report, v1::StepReport& message) {
  message.set_points_in(report.points_in);
  message.set_points_out(report.points_out);
  message.set_non_finite(report.non_finite);
  message.set_no_returns(report.no_returns);
  if (const auto* plane = std::any_cast<gpu::PlaneReport>(&report.detail)) {
    describe(*plane, *message.mutable_plane());
  }
  if (const auto* clusters = std::any_cast<gpu::ClustersReport>(&report.detail)) {
    describe(*clusters, *message.mutable_clusters());
  }
}

}  // namespace pointserve::server
