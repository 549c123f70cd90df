// Cells are so small that any two points in one are connected. Then only cells need linking, each
// to those up to two away, and one close pair of points settles a link. So the time follows the
// number of points, not the number of neighbours that each has.

#include "gpu/segmentation/components.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/runtime/atomics.hpp"
#include "gpu/search/point_tree.hpp"

namespace pointserve::gpu {
namespace {

using Cell = Vec3<int64_t>;

// Each pair of cells is looked at once, from the earlier: its own row along x, and the 12 later.
constexpr uint32_t kRows = 13;

POINTSERVE_HD bool comes_before(Cell a, Cell b) {
  return a.z != b.z ? a.z < b.z : a.y != b.y ? a.y < b.y : a.x < b.x;
}

POINTSERVE_HD float squared_gap(const Box<float>& a, const Box<float>& b) {
  return squared_norm(highest(highest(a.min - b.max, b.min - a.max), Vec3f{}));
}

struct Linking : Components {
  Rows rows;
  CellRule rule;
  float limit;  // Squared, and exclusive as in PCL.
  Cell* coordinates;
  Point* points;  // Cell after cell.
  // For each row and cell, a bit for each of the row's cells whose link is still open.
  std::uint8_t* open_links;
  uint32_t* open_rows;  // For each cell, a bit for each row that has one.

  // Items go row by row, so that neighbouring threads look in neighbouring places, and the near
  // rows have joined most cells before the far ones are looked at.
  POINTSERVE_HD uint32_t cell_of_item(uint32_t item) const { return item % cells.count.get(); }
  POINTSERVE_HD uint32_t row_of_item(uint32_t item) const { return item / cells.count.get(); }

  POINTSERVE_HD Cell middle_of_row(uint32_t cell, uint32_t row) const {
    return coordinates[cell] + Cell{0, int64_t{(row + 2) % 5} - 2, (row + 2) / 5};
  }

  POINTSERVE_HD uint32_t first_of_row(uint32_t cell, uint32_t row) const {
    const Cell wanted = middle_of_row(cell, row) - Cell{2, 0, 0};
    uint32_t low = cell + 1;
    for (uint32_t high = cells.count.get(); low < high;) {
      const uint32_t middle = low + (high - low) / 2;
      const bool early = comes_before(coordinates[middle], wanted);
      low = early ? middle + 1 : low;
      high = early ? high : middle;
    }
    return low;
  }

  POINTSERVE_HD bool is_near(Vec3f point, uint32_t begin, uint32_t end) const {
    constexpr uint32_t kBatch = 4;
    for (uint32_t first = begin; first < end; first += kBatch) {
      bool near = false;
      POINTSERVE_UNROLL
      for (uint32_t k = 0; k < kBatch; ++k) {
        near |= squared_norm(Point(points[lesser(first + k, end - 1)]) - point) < limit;
      }
      if (near) return true;
    }
    return false;
  }
};

struct StartCell : Linking {
  POINTSERVE_HD void operator()(uint32_t cell) const {
    coordinates[cell] = rule.cell(rows.stored(cells.order[cells.begin(cell)]));
    boxes[cell] = AtomicBox();
    sets.make_alone(cell);
    open_rows[cell] = 0;
  }
};

struct PlacePoint : Linking {
  POINTSERVE_HD void operator()(uint32_t place) const {
    const uint32_t i = cells.order[place];
    const Vec3f point = rows.local(i);
    const uint32_t cell = last_at_most(cells.starts, cells.count.get(), place);
    points[place] = {point};
    cell_of[i] = cell;
    boxes[cell].merge({point, point});
  }
};

// Tries a few points of each cell, which settles nearly every link.
struct LinkQuickly : Linking {
  static constexpr uint32_t kTried = 4;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t cell = cell_of_item(item);
    const Cell last = middle_of_row(cell, row_of_item(item)) + Cell{2, 0, 0};
    const uint32_t first = first_of_row(cell, row_of_item(item));
    const uint32_t count = cells.count.get();
    std::uint8_t open = 0;
    for (uint32_t other = first; other < count && !comes_before(last, coordinates[other]);
         ++other) {
      if (!try_to_settle(cell, other)) open |= 1U << (other - first);
    }
    open_links[item] = open;
  }

  POINTSERVE_HD bool try_to_settle(uint32_t a, uint32_t b) const {
    if (!(squared_gap(boxes[a].get(), boxes[b].get()) < limit) || sets.together(a, b)) return true;
    const uint32_t a_end = lesser(cells.end(a), cells.begin(a) + kTried);
    const uint32_t b_end = lesser(cells.end(b), cells.begin(b) + kTried);
    for (uint32_t place = cells.begin(a); place < a_end; ++place) {
      if (!is_near(points[place], cells.begin(b), b_end)) continue;
      sets.unite(a, b);
      return true;
    }
    return a_end == cells.end(a) && b_end == cells.end(b);
  }
};

// A link between cells that are connected some other way no longer matters.
struct CloseMootLinks : Linking {
  POINTSERVE_HD void operator()(uint32_t item) const {
    std::uint8_t links = open_links[item];
    if (links == 0) return;
    const uint32_t cell = cell_of_item(item);
    const uint32_t first = first_of_row(cell, row_of_item(item));
    for (uint32_t k = 0; links >> k != 0; ++k) {
      if ((links >> k & 1) != 0 && sets.together(cell, first + k)) links &= ~(1U << k);
    }
    open_links[item] = links;
    if (links != 0) atomic_add(open_rows + cell, 1U << row_of_item(item));
  }
};

// Settles the rest, with a thread for each point.
struct LinkThoroughly : Linking {
  POINTSERVE_HD void operator()(uint32_t place) const {
    const uint32_t cell = cell_of[cells.order[place]];
    const uint32_t open = open_rows[cell];
    for (uint32_t row = 0; open >> row != 0; ++row) {
      if ((open >> row & 1) == 0) continue;
      const uint32_t links = open_links[row * cells.count.get() + cell];
      const uint32_t first = first_of_row(cell, row);
      for (uint32_t k = 0; links >> k != 0; ++k) {
        if ((links >> k & 1) != 0) settle(points[place], cell, first + k);
      }
    }
  }

  POINTSERVE_HD void settle(Vec3f point, uint32_t cell, uint32_t other) const {
    if (!(squared_gap({point, point}, boxes[other].get()) < limit)) return;
    if (!sets.together(cell, other) && is_near(point, cells.begin(other), cells.end(other))) {
      sets.unite(cell, other);
    }
  }
};

}  // namespace

Components connected_components(Executor& executor, const Cloud& cloud, double tolerance) {
  const size_t capacity = cloud.size.capacity();
  // The diagonal is a little under the tolerance, which leaves room for rounding.
  const CellRule rule{.in_float64 = true, .leaf = 0.999 * tolerance / std::sqrt(3.0)};
  const Components components{
      group_by_cell(executor, cloud, rule), executor.allocate<uint32_t>(capacity),
      executor.allocate<AtomicBox>(capacity), DisjointSets(executor.allocate<uint32_t>(capacity))};

  const Scratch scratch(executor);
  const auto rounded = static_cast<float>(tolerance);
  const Linking linking{components,
                        cloud.rows(),
                        rule,
                        rounded * rounded,
                        executor.allocate<Cell>(capacity),
                        executor.allocate<Point>(capacity),
                        executor.allocate<std::uint8_t>(capacity * kRows),
                        executor.allocate<uint32_t>(capacity)};
  const Count cells = components.cells.count;
  for_each(executor, cells, StartCell{linking});
  for_each(executor, cloud.size, PlacePoint{linking});
  for_each(executor, cells.times(kRows), LinkQuickly{linking});
  for_each(executor, cells.times(kRows), CloseMootLinks{linking});
  for_each(executor, cloud.size, LinkThoroughly{linking});
  return components;
}

}  // namespace pointserve::gpu
