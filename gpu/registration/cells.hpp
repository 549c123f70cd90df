#pragma once

#include "gpu/math/symmetric.hpp"
#include "gpu/registration/voxel_table.hpp"
#include "gpu/search/point_tree.hpp"

namespace pointserve::gpu {

// What a cell's shape is made from.
enum class CellShape : uint32_t {
  kNone,
  kDiscs,     // For VGICP: the mean outer product of its points' normals.
  kGaussian,  // For NDT: its points' inverse covariance, scaled to at most 1.
};

struct alignas(16) Cell {
  Vec3f mean;
  uint32_t usable;
  Sym3<float> shape;
};

// A summary of the points in each cell of a grid.
struct Cells {
  VoxelTable table;
  const Cell* by_number;

  // Visits the usable ones of the eight cells whose centres surround `point`.
  template <class Visit>
  POINTSERVE_HD void around(Vec3f point, const Visit& visit) const {
    const uint64_t lowest = VoxelTable::cell_at(point * table.inverse_edge - Vec3f{0.5, 0.5, 0.5});
    if (lowest == VoxelTable::kNoCell) return;
    for (uint32_t corner = 0; corner < 8; ++corner) {
      const uint32_t number =
          table.find(lowest + VoxelTable::step(corner & 1, corner >> 1 & 1, corner >> 2));
      if (number != kNoIndex && by_number[number].usable != 0) visit(by_number[number]);
    }
  }
};

struct BuiltCells {
  Cells cells;
  Count count;  // Valid only in the request that built them.
};

size_t cells_bytes(uint32_t room);

// The points must lie in at most `room` cells, and `storage` is cells_bytes() of device memory.
// Only discs need the normals.
BuiltCells build_cells(Executor& executor, const PointTree& tree, const Point* normals,
                       CellShape shape, double edge, uint32_t room, std::byte* storage);

}  // namespace pointserve::gpu
