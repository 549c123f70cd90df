#pragma once

#include "gpu/primitives/sort.hpp"
#include "gpu/sparse/network_spec.hpp"

namespace pointserve::gpu {

// A row of the API's coordinate tensor.
struct alignas(16) Site {
  int32_t batch, z, y, x;
};

// Numbers a grid's sites in the order batch, z, y, x.
struct Grid {
  Index3 size;

  POINTSERVE_HD uint64_t cells() const { return uint64_t(size.x) * size.y * size.z; }
  POINTSERVE_HD bool contains(Site s) const {
    return s.x >= 0 && s.x < size.x && s.y >= 0 && s.y < size.y && s.z >= 0 && s.z < size.z;
  }
  POINTSERVE_HD uint64_t key(Site s) const {
    return ((uint64_t(s.batch) * size.z + s.z) * size.y + s.y) * size.x + s.x;
  }
  POINTSERVE_HD Site site(uint64_t key) const {
    const uint64_t row = key / size.x;
    const uint64_t slice = row / size.y;
    return {int32_t(slice / size.z), int32_t(slice % size.z), int32_t(row % size.y),
            int32_t(key % size.x)};
  }
};

// With at most 2^48 cells in a grid, a key fits 64 bits.
inline constexpr uint32_t kMaxBatches = 32768;
inline constexpr double kMaxCells = 0x1p48;

// The occupied sites of a grid, in ascending order. Memory follows their number, not the grid's
// size.
struct Sites {
  Grid grid;
  Site* coords;
  uint64_t* keys;
  Count count;
  Count needed;      // More than `count` if they did not all fit.
  uint32_t batches;  // Above every batch index.

  POINTSERVE_HD void set(uint32_t i, uint64_t key) const {
    keys[i] = key;
    coords[i] = grid.site(key);
  }
};

// Room for sites, whose counts are still to be set.
Sites allocate_sites(Executor& executor, Grid grid, size_t capacity, uint32_t batches);

// Room for sort keys that are a grid's keys.
SortKeys allocate_keys(Executor& executor, Count count, Grid grid, uint32_t batches);

// The sites that a strided window reaches from `input`, up to `capacity` of them.
Sites strided_sites(Executor& executor, const Sites& input, const Window& window, Grid grid,
                    size_t capacity);

// For each output site and tap, the input site that feeds it, or kNoIndex.
const uint32_t* neighbor_map(Executor& executor, const Sites& input, const Sites& output,
                             const Window& window);

}  // namespace pointserve::gpu
