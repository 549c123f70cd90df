#include "gpu/filters/normals.hpp"

#include "gpu/cloud/field_names.hpp"
#include "gpu/cloud/normal_columns.hpp"
#include "gpu/runtime/error.hpp"
#include "gpu/search/indexed_step.hpp"
#include "gpu/search/local_plane.hpp"
#include "gpu/search/neighborhoods.hpp"

namespace pointserve::gpu {
namespace {

// Where each point was seen from, in stored coordinates.
struct Viewpoints {
  const Vec3d* positions;
  uint32_t count;
  Column sensor_id;  // If there are several.

  POINTSERVE_HD Vec3d of(const std::byte* row) const {
    const double sensor = count > 1 ? sensor_id.get(row) : 0;
    return positions[sensor > 0 && sensor < count ? static_cast<uint32_t>(sensor) : 0];
  }
};

struct WriteNormal {
  const Point* points;
  uint32_t k;
  Viewpoints viewpoints;
  PointCopier copy;
  NormalColumns normals;
  Column curvature;

  POINTSERVE_HD void operator()(uint32_t i, const uint32_t* neighbors) const {
    const LocalPlane plane = fit_local_plane(points, neighbors, k);
    const Vec3d to_sensor = viewpoints.of(copy.rows.row(i)) - copy.rows.stored(i);
    const Vec3f normal =
        dot(plane.normal.as<double>(), to_sensor) < 0 ? -plane.normal : plane.normal;
    std::byte* row = copy(i, i);
    normals.set(row, normal.as<double>());
    curvature.set(row, plane.curvature);
  }
};

Viewpoints viewpoints_of(Executor& executor, const Cloud& cloud, const Normals& step) {
  const Field* sensor_id = cloud.layout.find(kSensorId);
  if (!step.viewpoint && cloud.sensors.size() > 1 && sensor_id != nullptr) {
    return {executor.variables(std::span(cloud.sensors)),
            static_cast<uint32_t>(cloud.sensors.size()), sensor_id->column()};
  }
  const Vec3d position = step.viewpoint ? *step.viewpoint - cloud.origin : cloud.sensor_position();
  if (!is_finite(position)) throw InvalidArgument("viewpoint must be finite");
  return {executor.variable(position), 1};
}

}  // namespace

Filtered apply(Executor& executor, const Cloud& cloud, const Normals& step) {
  require_between("neighbors", step.neighbors, 3, 1000);
  const Layout layout =
      with_usual_normal(cloud.layout)
          .with({"normal_x", "normal_y", "normal_z", "curvature"}, ScalarType::kFloat32);
  const IndexedStep indexed(executor, cloud, layout);
  for_each_neighborhood(
      executor, indexed.tree(), step.neighbors,
      WriteNormal{indexed.tree().points, step.neighbors, viewpoints_of(executor, cloud, step),
                  indexed.output().copier(), NormalColumns::of(layout),
                  layout.require("curvature").column()});
  return with_sizes(cloud.size, indexed.output().cloud(cloud.size));
}

}  // namespace pointserve::gpu
