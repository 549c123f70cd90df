#include "bench/filters/pcl_peer.hpp"

#include <pcl/common/transforms.h>
#include <pcl/features/normal_3d.h>
#include <pcl/filters/crop_box.h>
#include <pcl/filters/passthrough.h>
#include <pcl/filters/radius_outlier_removal.h>
#include <pcl/filters/statistical_outlier_removal.h>
#include <pcl/filters/voxel_grid.h>
#include <pcl/point_types.h>
#include <pcl/segmentation/extract_clusters.h>
#include <pcl/segmentation/sac_segmentation.h>

#include <chrono>

#include "gpu/filters/normals.hpp"
#include "gpu/filters/outliers.hpp"
#include "gpu/filters/point_steps.hpp"
#include "gpu/filters/voxel_grid.hpp"
#include "gpu/segmentation/clusters.hpp"
#include "gpu/segmentation/plane.hpp"

namespace pointserve::peer {
namespace {

using Point = pcl::PointXYZ;
using Cloud = pcl::PointCloud<Point>;

Eigen::Affine3f to_eigen(const gpu::Pose& pose) {
  using RowMajor = Eigen::Matrix<double, 4, 4, Eigen::RowMajor>;
  return Eigen::Affine3f(RowMajor(gpu::matrix_of(pose).data()).cast<float>());
}

// Each call leaves PCL's own output in a member.
struct Runner {
  Cloud::ConstPtr input;
  Cloud points;
  pcl::Indices kept;
  pcl::PointCloud<pcl::Normal> normals;
  std::vector<pcl::PointIndices> clusters;

  // Copying the points is part of a filter's job.
  void run(pcl::FilterIndices<Point>& filter) {
    filter.setInputCloud(input);
    filter.filter(kept);
    pcl::copyPointCloud(*input, kept, points);
  }

  void operator()(const gpu::PassThrough& step) {
    pcl::PassThrough<Point> filter;
    filter.setFilterFieldName(step.field);
    filter.setFilterLimits(static_cast<float>(step.min), static_cast<float>(step.max));
    filter.setNegative(step.invert);
    run(filter);
  }

  void operator()(const gpu::CropBox& step) {
    pcl::CropBox<Point> filter;
    filter.setMin(Eigen::Vector4d(step.min.x, step.min.y, step.min.z, 1).cast<float>());
    filter.setMax(Eigen::Vector4d(step.max.x, step.max.y, step.max.z, 1).cast<float>());
    if (step.pose) filter.setTransform(to_eigen(step.pose->inverse()));
    filter.setNegative(step.invert);
    run(filter);
  }

  void operator()(const gpu::Transform& step) {
    pcl::transformPointCloud(*input, points, to_eigen({step.map.linear, step.map.translation}));
  }

  void operator()(const gpu::VoxelGrid& step) {
    pcl::VoxelGrid<Point> filter;
    const auto leaf = static_cast<float>(step.leaf);
    filter.setLeafSize(leaf, leaf, leaf);
    filter.setMinimumPointsNumberPerVoxel(step.min_points);
    filter.setInputCloud(input);
    filter.filter(points);
  }

  void operator()(const gpu::StatisticalOutliers& step) {
    pcl::StatisticalOutlierRemoval<Point> filter;
    filter.setMeanK(static_cast<int>(step.neighbors));
    filter.setStddevMulThresh(step.stddev);
    run(filter);
  }

  void operator()(const gpu::RadiusOutliers& step) {
    pcl::RadiusOutlierRemoval<Point> filter;
    filter.setRadiusSearch(step.radius);
    filter.setMinNeighborsInRadius(static_cast<int>(step.min_neighbors));
    run(filter);
  }

  void operator()(const gpu::Normals& step) {
    pcl::NormalEstimation<Point, pcl::Normal> estimation;
    estimation.setKSearch(static_cast<int>(step.neighbors));
    estimation.setInputCloud(input);
    estimation.compute(normals);
  }

  void operator()(const gpu::Plane& step) {
    pcl::SACSegmentation<Point> segmentation;
    segmentation.setModelType(pcl::SACMODEL_PLANE);
    segmentation.setMethodType(pcl::SAC_RANSAC);
    segmentation.setMaxIterations(static_cast<int>(step.iterations));
    segmentation.setDistanceThreshold(step.threshold);
    segmentation.setInputCloud(input);
    pcl::PointIndices inliers;
    pcl::ModelCoefficients coefficients;
    segmentation.segment(inliers, coefficients);
    kept = std::move(inliers.indices);
    pcl::copyPointCloud(*input, kept, points);
  }

  void operator()(const gpu::Clusters& step) {
    pcl::EuclideanClusterExtraction<Point> extraction;
    extraction.setClusterTolerance(step.tolerance);
    extraction.setMinClusterSize(step.min_size);
    extraction.setMaxClusterSize(step.max_size);
    extraction.setInputCloud(input);
    extraction.extract(clusters);
  }
};

template <class... Kinds>
bool run_if_one_of(Runner& runner, const gpu::Step& step) {
  return ((step.as<Kinds>() != nullptr && (runner(*step.as<Kinds>()), true)) || ...);
}

}  // namespace

bool has_pcl() {
  return true;
}

std::optional<PclAnswer> run_pcl(const std::vector<gpu::Vec3d>& points, const gpu::Step& step) {
  const auto input = std::make_shared<Cloud>();
  for (const gpu::Vec3d& point : points) {
    const gpu::Vec3f p = point.as<float>();
    input->push_back({p.x, p.y, p.z});
    input->is_dense = input->is_dense && gpu::is_finite(p);
  }
  Runner runner{input};
  const auto start = std::chrono::steady_clock::now();
  const bool known = run_if_one_of<gpu::PassThrough, gpu::CropBox, gpu::Transform, gpu::VoxelGrid,
                                   gpu::StatisticalOutliers, gpu::RadiusOutliers, gpu::Normals,
                                   gpu::Plane, gpu::Clusters>(runner, step);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  if (!known) return std::nullopt;

  PclAnswer answer{.kept = runner.kept, .seconds = time.count()};
  for (const Point& p : runner.points) answer.points.push_back({p.x, p.y, p.z});
  for (const pcl::Normal& n : runner.normals)
    answer.normals.push_back({n.normal_x, n.normal_y, n.normal_z, n.curvature});
  for (const pcl::PointIndices& cluster : runner.clusters)
    answer.clusters.push_back(cluster.indices);
  return answer;
}

}  // namespace pointserve::peer
