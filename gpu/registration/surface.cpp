#include "gpu/registration/surface.hpp"

#include "gpu/filters/voxel_grid.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/runtime/error.hpp"
#include "gpu/search/local_plane.hpp"
#include "gpu/search/nearest.hpp"

namespace pointserve::gpu {
namespace {

struct KeepReturns {
  Rows rows;
  std::byte* output;

  POINTSERVE_HD bool keep(uint32_t i) const {
    return is_finite(rows.local(i)) && !(rows.stored(i) == Vec3d{});
  }
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const { rows.copy_row(i, output, rank); }
};

struct FitNormal {
  NearestSearch search;
  Point* normals;

  POINTSERVE_HD void operator()(uint32_t i) const {
    const uint32_t* neighbors = search.indices + size_t{i} * search.k;
    normals[i] = {fit_local_plane(search.tree.points, neighbors, search.k).normal};
  }
};

Cloud downsample(Executor& executor, Cloud cloud, double leaf) {
  if (leaf == 0) {
    auto* output = executor.allocate<std::byte>(cloud.capacity_bytes());
    return cloud.with(output, select(executor, cloud.size, KeepReturns{cloud.rows(), output}));
  }
  // Other fields would be averaged for nothing.
  const Layout& all = cloud.layout;
  cloud.layout = Layout({all.axis(0), all.axis(1), all.axis(2)}, all.stride());
  return apply(executor, cloud, VoxelGrid{leaf}, NoReturns::kDrop).cloud;
}

}  // namespace

size_t surface_bytes(const Cloud& cloud) {
  return point_tree_bytes(cloud.size.capacity()) + cloud.size.capacity() * sizeof(Point);
}

Surface build_surface(Executor& executor, const Cloud& cloud, const SurfaceOptions& options,
                      std::byte* storage) {
  require_between("leaf", options.leaf, 0, 1e30);
  require_between("neighbors", options.neighbors, 4, NearestSearch::kMaxNeighbors);
  const Scratch scratch(executor);
  const PointTree tree =
      build_point_tree(executor, downsample(executor, cloud, options.leaf), storage);

  const NearestSearch search{
      tree,
      {tree.points, tree.size()},
      options.neighbors,
      kInfinity,
      executor.allocate<uint32_t>(size_t{tree.capacity} * options.neighbors)};
  find_nearest(executor, search);
  auto* normals = reinterpret_cast<Point*>(storage + point_tree_bytes(tree.capacity));
  for_each(executor, tree.size(), FitNormal{search, normals});
  return {tree, normals};
}

}  // namespace pointserve::gpu
