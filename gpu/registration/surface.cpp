#include "gpu/registration/surface.hpp"

#include "gpu/filters/voxel_grid.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/registration/planar_scan.hpp"
#include "gpu/runtime/carver.hpp"
#include "gpu/search/local_plane.hpp"
#include "gpu/search/neighborhoods.hpp"

namespace pointserve::gpu {
namespace {

struct KeepReturns {
  Rows rows;
  std::byte* output;

  POINTSERVE_HD bool keep(uint32_t i) const { return rows.is_return(i); }
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const { rows.copy_row(i, output, rank); }
};

struct FitNormal {
  const Point* points;
  const PointTree::Summary* summary;
  uint32_t k;
  Point* normals;

  POINTSERVE_HD void operator()(uint32_t i, const uint32_t* neighbors) const {
    Sym3<double> covariance = local_covariance(points, neighbors, k);
    if (traces_wall(covariance, *summary)) covariance = raised(covariance);
    normals[i] = {smallest_eigenpair(covariance).vector.as<float>()};
  }
};

struct Parts {
  std::byte* tree;
  Point* normals;
  std::byte* cells;
};

Parts lay_out(Carver& carver, uint32_t capacity, const SurfaceOptions& options) {
  return {carver.take<std::byte>(point_tree_bytes(capacity)),
          carver.take<Point>(options.neighbors > 0 ? capacity : 0),
          carver.take<std::byte>(options.cells != CellShape::kNone ? cells_bytes(capacity) : 0)};
}

}  // namespace

Cloud downsample(Executor& executor, Cloud cloud, double leaf) {
  if (leaf == 0) {
    auto* output = executor.allocate<std::byte>(cloud.capacity_bytes());
    return cloud.with(output, select(executor, cloud.size, KeepReturns{cloud.rows(), output}));
  }
  // Other fields would be averaged for nothing.
  const Layout& all = cloud.layout;
  cloud.layout = Layout({all.axis(0), all.axis(1), all.axis(2)}, all.stride());
  cloud.time = {};
  cloud.lineage = {};
  return apply(executor, cloud, VoxelGrid{leaf}, NoReturns::kDropped).cloud;
}

size_t surface_bytes(const Cloud& cloud, const SurfaceOptions& options) {
  Carver measure;
  lay_out(measure, cloud.size.capacity(), options);
  return measure.used();
}

Surface build_surface(Executor& executor, const Cloud& cloud, const SurfaceOptions& options,
                      std::byte* storage) {
  Carver carver(storage);
  const Parts parts = lay_out(carver, cloud.size.capacity(), options);
  const Scratch scratch(executor);
  Surface surface{build_point_tree(executor, downsample(executor, cloud, options.leaf), parts.tree),
                  parts.normals};
  if (const uint32_t k = options.neighbors; k > 0) {
    for_each_neighborhood(executor, surface.tree, k,
                          FitNormal{surface.tree.points, surface.tree.summary, k, parts.normals});
  }
  if (options.cells != CellShape::kNone) {
    surface.cells = build_cells(executor, surface.tree, surface.normals, options.cells,
                                options.cell_edge, surface.tree.capacity, parts.cells)
                        .cells;
  }
  return surface;
}

}  // namespace pointserve::gpu
