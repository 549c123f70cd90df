#include "gpu/search/cell_groups.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/reduce.hpp"

namespace pointserve::gpu {
namespace {

// `Real` is the type of x, y and z.
template <class Real>
struct Binning {
  Rows rows;
  CellRule rule;
  bool drop_zeros;

  POINTSERVE_HD Vec3<Real> point(uint32_t i) const { return rows.stored_as<Real>(i); }
  POINTSERVE_HD bool takes(Vec3<Real> at) const {
    return is_finite(at) && !(drop_zeros && at == Vec3<Real>{});
  }
};

struct Extent {
  KeyPacking packing;
  uint32_t points;
};

template <class Real>
struct MeasureExtent {
  struct Value {
    Box<Real> box;
    uint32_t points = 0;

    POINTSERVE_HD void merge(const Value& other) {
      box.merge(other.box);
      points += other.points;
    }
  };

  Binning<Real> binning;
  Count all;
  Extent* extent;

  POINTSERVE_HD void add(Value& value, uint32_t i) const {
    const Vec3<Real> point = binning.point(i);
    if (binning.takes(point)) value.merge({{point, point}, 1});
  }

  POINTSERVE_HD void finish(const Value& value) const {
    const Box<Real> box = value.points > 0 ? value.box : Box<Real>{{}, {}};
    *extent = {KeyPacking::spanning(binning.rule.cell(box.min), binning.rule.cell(box.max),
                                    value.points < all.get()),
               value.points};
  }
};

template <class Real>
struct WriteKey {
  Binning<Real> binning;
  const KeyPacking* packing;
  SortKeys keys;

  POINTSERVE_HD void operator()(uint32_t i) const {
    const KeyPacking pack = *packing;
    const Vec3<Real> point = binning.point(i);
    const Vec3<uint64_t> offset = binning.takes(point) ? pack.offset_of(binning.rule.cell(point))
                                                       : Vec3<uint64_t>{0, 0, pack.past_z};
    if (pack.bits <= 32) {
      keys.word(i, 0) = pack.only_word(offset);
    } else {
      for (uint32_t w = 0; w < keys.words(); ++w) keys.word(i, w) = pack.word(offset, w);
    }
  }
};

template <class Real>
Groups group(Executor& executor, Count size, const Binning<Real>& binning) {
  auto* extent = executor.variable<Extent>();
  reduce(executor, size, MeasureExtent<Real>{binning, size, extent});
  const auto keys =
      SortKeys::allocate(executor, size, &extent->packing.bits, binning.rule.max_key_bits());
  for_each(executor, size, WriteKey<Real>{binning, &extent->packing, keys});
  return group_by_key(executor, size, keys, Count(&extent->points, size.capacity()));
}

}  // namespace

Groups group_by_cell(Executor& executor, const Cloud& cloud, const CellRule& rule,
                     NoReturns no_returns) {
  const bool drop_zeros = no_returns == NoReturns::kDropped;
  return cloud.layout.has_float64_axes()
             ? group(executor, cloud.size, Binning<double>{cloud.rows(), rule, drop_zeros})
             : group(executor, cloud.size, Binning<float>{cloud.rows(), rule, drop_zeros});
}

}  // namespace pointserve::gpu
