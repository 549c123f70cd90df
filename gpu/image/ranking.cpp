#include "gpu/image/ranking.hpp"

#include <algorithm>
#include <functional>

#include "gpu/image/cutoffs.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/primitives/sort.hpp"

#ifdef __CUDACC__
#include "gpu/image/cuda/cutoffs.cuh"
#endif

namespace pointserve::gpu {
namespace {

void find_cutoffs(Executor& executor, const CutoffSearch& search, const Quotas& quotas) {
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::find_cutoffs(*executor.program(), search, quotas));
  std::vector<uint64_t> keys[kMaxLevels];
  for (const Corner& corner : std::span(search.corners.items, search.corners.count.get())) {
    keys[corner.level].push_back(search.key(corner));
  }
  for (uint32_t level = 0; level < kMaxLevels; ++level) {
    const uint32_t quota = quotas.of_level[level];
    search.cutoffs[level] = quota == 0 ? CutoffSearch::kAdmitNone : CutoffSearch::kAdmitAll;
    if (quota == 0 || quota >= keys[level].size()) continue;
    const auto last = keys[level].begin() + (quota - 1);
    std::nth_element(keys[level].begin(), last, keys[level].end(), std::greater());
    search.cutoffs[level] = *last;
  }
}

struct KeepFromCutoff {
  CutoffSearch search;
  Corner* kept;

  POINTSERVE_HD bool keep(uint32_t i) const {
    const Corner corner = search.corners.items[i];
    return search.key(corner) >= search.cutoffs[corner.level];
  }
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const { kept[rank] = search.corners.items[i]; }
};

constexpr uint32_t kScoreBits = 8;

// Sorts by cell, and in a cell from the best score down.
struct MakeCellKey {
  const Corner* corners;
  const Level* levels;
  uint32_t cell_size;
  uint32_t columns;
  SortKeys keys;

  POINTSERVE_HD void operator()(uint32_t i) const {
    const Corner corner = corners[i];
    const float scale = levels[corner.level].scale;
    const uint32_t column = static_cast<uint32_t>(corner.x * scale) / cell_size;
    const uint32_t row = static_cast<uint32_t>(corner.y * scale) / cell_size;
    const uint8_t weakness = ~static_cast<uint32_t>(corner.score);
    keys.set(i, uint64_t{row * columns + column} << kScoreBits | weakness);
  }
};

// A corner is among its cell's first n if the one n places before it is in another cell.
struct MarkFirstOfCell {
  SortKeys keys;
  const uint32_t* order;
  uint32_t n;
  bool* marks;

  POINTSERVE_HD uint64_t cell(uint32_t place) const { return keys.get(order[place]) >> kScoreBits; }
  POINTSERVE_HD void operator()(uint32_t place) const {
    marks[order[place]] = place < n || cell(place - n) != cell(place);
  }
};

struct KeepMarked {
  const Corner* corners;
  const bool* marks;
  Corner* kept;

  POINTSERVE_HD bool keep(uint32_t i) const { return marks[i]; }
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const { kept[rank] = corners[i]; }
};

}  // namespace

Corners keep_best(Executor& executor, const Corners& corners, const Quotas& quotas, Ties ties) {
  auto* kept = executor.allocate<Corner>(corners.count.capacity());
  const CutoffSearch search{corners, ties, executor.allocate<uint64_t>(kMaxLevels)};
  find_cutoffs(executor, search, quotas);
  return {kept, select(executor, corners.count, KeepFromCutoff{search, kept})};
}

Corners keep_best_of_cells(Executor& executor, const Corners& corners, const Pyramid& pyramid,
                           const CellLimit& limit) {
  auto* kept = executor.allocate<Corner>(corners.count.capacity());
  const Scratch scratch(executor);
  const Image& image = pyramid.levels.front().grey;
  const uint32_t columns = ceil_div(image.width, limit.cell_size);
  const uint32_t bits = bit_width(columns * ceil_div(image.height, limit.cell_size)) + kScoreBits;
  const auto keys = SortKeys::allocate(executor, corners.count, executor.variable(bits), bits);
  for_each(executor, corners.count,
           MakeCellKey{corners.items, pyramid.device_levels, limit.cell_size, columns, keys});

  auto* marks = executor.allocate<bool>(corners.count.capacity());
  const uint32_t* order = sorted_order(executor, corners.count, keys);
  for_each(executor, corners.count, MarkFirstOfCell{keys, order, limit.max_per_cell, marks});
  return {kept, select(executor, corners.count, KeepMarked{corners.items, marks, kept})};
}

}  // namespace pointserve::gpu
