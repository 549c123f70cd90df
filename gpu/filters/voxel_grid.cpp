#include "gpu/filters/voxel_grid.hpp"

#include "gpu/filters/cell_means.hpp"
#include "gpu/filters/voxel_key.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/reduce.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

struct Binning {
  Rows rows;
  CellRule rule;
  bool drop_zeros;

  POINTSERVE_HD bool takes(Vec3d point) const {
    return is_finite(point) && !(drop_zeros && point == Vec3d{});
  }
};

struct Extent {
  KeyPacking packing;
  uint32_t points;
};

struct MeasureExtent {
  struct Value {
    Box<double> box;
    uint32_t points = 0;

    POINTSERVE_HD void merge(const Value& other) {
      box.merge(other.box);
      points += other.points;
    }
  };

  Binning binning;
  Count all;
  Extent* extent;

  POINTSERVE_HD void add(Value& value, uint32_t i) const {
    const Vec3d point = binning.rows.stored(i);
    if (binning.takes(point)) value.merge({{point, point}, 1});
  }

  POINTSERVE_HD void finish(const Value& value) const {
    const Box<double> box = value.points > 0 ? value.box : Box<double>{{}, {}};
    *extent = {KeyPacking::spanning(binning.rule.cell(box.min), binning.rule.cell(box.max),
                                    value.points < all.get()),
               value.points};
  }
};

struct WriteKey {
  Binning binning;
  const KeyPacking* packing;
  SortKeys keys;

  POINTSERVE_HD void operator()(uint32_t i) const {
    const KeyPacking pack = *packing;
    const Vec3d point = binning.rows.stored(i);
    const Vec3<uint64_t> offset = binning.takes(point) ? pack.offset_of(binning.rule.cell(point))
                                                       : Vec3<uint64_t>{0, 0, pack.past_z};
    const uint32_t words = keys.words();
    for (uint32_t w = 0; w < words; ++w) keys.word(i, w) = pack.word(offset, w);
  }
};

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
  require_positive("leaf", leaf);
  require_between("leaf", leaf, 1e-30, 1e30);
  return {cloud.layout.has_float64_axes() || !(cloud.origin == Vec3d{}), leaf,
          1 / static_cast<float>(leaf), cloud.origin};
}

}  // namespace

Filtered apply(Executor& executor, const Cloud& cloud, const VoxelGrid& step,
               NoReturns no_returns) {
  const Binning binning{cloud.rows(), cell_rule(cloud, step.leaf), no_returns == NoReturns::kDrop};
  auto* output = executor.allocate<std::byte>(cloud.capacity_bytes());
  const Scratch scratch(executor);

  auto* extent = executor.variable<Extent>();
  reduce(executor, cloud.size, MeasureExtent{binning, cloud.size, extent});
  const auto keys =
      SortKeys::allocate(executor, cloud.size, &extent->packing.bits, binning.rule.max_key_bits());
  for_each(executor, cloud.size, WriteKey{binning, &extent->packing, keys});
  const Count binned(&extent->points, cloud.size.capacity());
  const Groups cells = group_by_key(executor, cloud.size, keys, binned);

  Count kept = cells.count;
  uint32_t* chosen = nullptr;
  if (step.min_points > 1) {
    chosen = executor.allocate<uint32_t>(kept.capacity());
    kept = select(executor, cells.count, FullEnough{cells, step.min_points, chosen});
  }
  write_cell_means(executor, cloud, keys, cells, chosen, kept, output);

  Filtered result{cloud.with(output, kept)};
  result.cloud.finite = true;
  result.reports.emplace_back([all = cloud.size, binned, kept](const Executor& done) {
    return StepReport{done.read(all), done.read(kept), done.read(all) - done.read(binned)};
  });
  return result;
}

}  // namespace pointserve::gpu
