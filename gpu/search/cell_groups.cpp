#include "gpu/search/cell_groups.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/reduce.hpp"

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

}  // namespace

CellGroups group_by_cell(Executor& executor, const Cloud& cloud, const CellRule& rule,
                         NoReturns no_returns) {
  const Binning binning{cloud.rows(), rule, no_returns == NoReturns::kDropped};
  auto* extent = executor.variable<Extent>();
  reduce(executor, cloud.size, MeasureExtent{binning, cloud.size, extent});
  const auto keys =
      SortKeys::allocate(executor, cloud.size, &extent->packing.bits, rule.max_key_bits());
  for_each(executor, cloud.size, WriteKey{binning, &extent->packing, keys});
  return {keys,
          group_by_key(executor, cloud.size, keys, Count(&extent->points, cloud.size.capacity()))};
}

}  // namespace pointserve::gpu
