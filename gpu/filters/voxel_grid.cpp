#include "gpu/filters/voxel_grid.hpp"

#include "gpu/cloud/subset.hpp"
#include "gpu/filters/cell_means.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

struct FullEnough {
  Groups cells;
  uint32_t min_points;
  uint32_t* chosen;

  POINTSERVE_HD bool keep(uint32_t cell) const {
    return cells.end(cell) - cells.begin(cell) >= min_points;
  }
  POINTSERVE_HD void emit(uint32_t cell, uint32_t rank) const { chosen[rank] = cell; }
};

CellRule cell_rule(const Cloud& cloud, double leaf) {
  require_length("leaf", leaf);
  return {cloud.layout.has_float64_axes() || !(cloud.origin == Vec3d{}), leaf,
          1 / static_cast<float>(leaf), cloud.origin};
}

}  // namespace

Filtered apply(Executor& executor, Cloud cloud, const VoxelGrid& step, NoReturns no_returns) {
  const CellRule rule = cell_rule(cloud, step.leaf);
  cloud.lineage.curve_rank = nullptr;
  cloud.time.averaged = true;
  const Subset subset(executor, cloud);
  const Scratch scratch(executor);

  const Groups cells = group_by_cell(executor, cloud, rule, no_returns);
  Count kept = cells.count;
  uint32_t* chosen = nullptr;
  if (step.min_points > 1) {
    chosen = executor.allocate<uint32_t>(kept.capacity());
    kept = select(executor, kept, FullEnough{cells, step.min_points, chosen});
  }
  write_cell_means(executor, cloud.layout, cells, chosen, kept, subset.copier());

  return {subset.cloud(kept),
          {[all = cloud.size, binned = cells.members, kept](const Executor& done) {
            return StepReport{done.read(all), done.read(kept), done.read(all) - done.read(binned)};
          }}};
}

}  // namespace pointserve::gpu
