#include "gpu/registration/cells.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/runtime/atomics.hpp"
#include "gpu/runtime/carver.hpp"

namespace pointserve::gpu {
namespace {

// Sums over a cell, in fixed point, so that atomic additions give the same bits in any order.
struct Moments {
  static constexpr float kOne = 1 << 28;

  uint64_t at[10];  // The count, the offsets, and then the outer products.

  POINTSERVE_HD void add(Vec3f offset, const Sym3<float>& outer) {
    const float values[10] = {1,        offset.x, offset.y, offset.z, outer.xx,
                              outer.xy, outer.xz, outer.yy, outer.yz, outer.zz};
    POINTSERVE_UNROLL
    for (uint32_t i = 0; i < 10; ++i) {
      atomic_add(&at[i], static_cast<uint64_t>(static_cast<int64_t>(values[i] * kOne)));
    }
  }

  POINTSERVE_HD float sum(uint32_t i) const {
    return static_cast<float>(static_cast<int64_t>(at[i])) / kOne;
  }
};

// Cells are numbered as they arrive. Offsets are from a cell's corner, in edges.
struct Binning {
  const Point* points;
  const Point* normals;
  CellShape shape;
  VoxelTable table;
  uint32_t* cell_count;
  Moments* moments;
  Cell* cells;

  POINTSERVE_HD Vec3f place(uint32_t i) const { return Vec3f(points[i]) * table.inverse_edge; }
  POINTSERVE_HD Vec3f corner(uint32_t i) const {
    const Vec3f at = place(i);
    return {std::floor(at.x), std::floor(at.y), std::floor(at.z)};
  }
};

struct OpenCell : Binning {
  POINTSERVE_HD void operator()(uint32_t i) const {
    const VoxelTable::Entry entry = table.enter(table.cell_of(points[i]));
    if (!entry.is_new) return;
    const uint32_t number = *entry.value = atomic_add(cell_count, 1);
    moments[number] = {};
    cells[number].mean = corner(i);
  }
};

struct AddPoint : Binning {
  POINTSERVE_HD void operator()(uint32_t i) const {
    const uint32_t number = table.find(table.cell_of(points[i]));
    if (number == kNoIndex) return;
    const Vec3f offset = place(i) - corner(i);
    moments[number].add(
        offset, Sym3<float>::outer(shape == CellShape::kDiscs ? Vec3f(normals[i]) : offset));
  }
};

struct FinishCell : Binning {
  POINTSERVE_HD void operator()(uint32_t i) const {
    constexpr float kFewestForGaussian = 5;
    constexpr float kLeastVariance = 1e-3F;  // In square edges.
    const Moments& sums = moments[i];
    const float count = sums.sum(0);
    const Vec3f mean = Vec3f{sums.sum(1), sums.sum(2), sums.sum(3)} / count;
    const Sym3<float> outer =
        Sym3<float>{sums.sum(4), sums.sum(5), sums.sum(6), sums.sum(7), sums.sum(8), sums.sum(9)} *
        (1 / count);
    Cell cell{(cells[i].mean + mean) / table.inverse_edge, 1, outer};
    if (shape == CellShape::kGaussian) {
      const Sym3<float> covariance = outer - Sym3<float>::outer(mean);
      cell.shape = (covariance * (1 / kLeastVariance) + Sym3<float>::diagonal(1)).inverse();
      cell.usable = count >= kFewestForGaussian ? 1 : 0;
    }
    cells[i] = cell;
  }
};

std::pair<VoxelTable::Slot*, Cell*> lay_out(Carver& carver, uint32_t room) {
  auto* slots = carver.take<VoxelTable::Slot>(size_t{room} * VoxelTable::kSlotsPerCell);
  return {slots, carver.take<Cell>(room)};
}

}  // namespace

size_t cells_bytes(uint32_t room) {
  Carver measure;
  lay_out(measure, room);
  return measure.used();
}

BuiltCells build_cells(Executor& executor, const PointTree& tree, const Point* normals,
                       CellShape shape, double edge, uint32_t room, std::byte* storage) {
  Carver carver(storage);
  const auto [slots, cells] = lay_out(carver, room);
  const VoxelTable table{slots, tree.size().limited_to(room).times(VoxelTable::kSlotsPerCell),
                         static_cast<float>(1 / edge)};
  const Scratch scratch(executor);
  const Binning binning{tree.points,
                        normals,
                        shape,
                        table,
                        executor.variable<uint32_t>(),
                        executor.allocate<Moments>(room),
                        cells};
  const Count count(binning.cell_count, room);
  for_each(executor, table.size, ClearSlot{slots});
  for_each(executor, tree.size(), OpenCell{binning});
  for_each(executor, tree.size(), AddPoint{binning});
  for_each(executor, count, FinishCell{binning});
  return {{table, cells}, count};
}

}  // namespace pointserve::gpu
