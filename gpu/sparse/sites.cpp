#include "gpu/sparse/sites.hpp"

#include <numeric>

#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/primitives/sort.hpp"

namespace pointserve::gpu {
namespace {

// A window along one axis.
struct Axis {
  int32_t kernel, stride, padding, dilation, outputs;
  int32_t period;  // Of the taps that line up with the stride.

  Axis(const Window& window, Grid grid, uint32_t axis)
      : kernel(window.kernel[axis]),
        stride(window.stride[axis]),
        padding(window.padding[axis]),
        dilation(window.dilation[axis]),
        outputs(grid.size[axis]),
        period(stride / std::gcd(stride, dilation)) {}

  // The most outputs that one input feeds.
  POINTSERVE_HD uint32_t fan_out() const { return ceil_div(kernel, period); }

  // The nth output that `input` feeds, or -1.
  POINTSERVE_HD int32_t output(int32_t input, uint32_t nth) const {
    const int32_t first = static_cast<int32_t>(nth) * period;
    for (int32_t tap = first; tap < lesser(kernel, first + period); ++tap) {
      const int32_t scaled = input + padding - tap * dilation;
      if (scaled >= 0 && scaled % stride == 0)
        return scaled / stride < outputs ? scaled / stride : -1;
    }
    return -1;
  }
};

// Lists every output of every input, with repeats.
struct ListOutputs {
  const Site* inputs;
  Axis x, y, z;
  Vec3<uint32_t> fan_out;
  Grid grid;
  SortKeys keys;

  POINTSERVE_HD Site output(uint32_t item) const {
    const uint32_t row = item / fan_out.x;
    const uint32_t slice = row / fan_out.y;
    const Site input = inputs[slice / fan_out.z];
    return {input.batch, z.output(input.z, slice % fan_out.z), y.output(input.y, row % fan_out.y),
            x.output(input.x, item % fan_out.x)};
  }

  POINTSERVE_HD bool keep(uint32_t item) const { return grid.contains(output(item)); }
  POINTSERVE_HD void emit(uint32_t item, uint32_t rank) const {
    keys.set(rank, grid.key(output(item)));
  }
};

struct DropRepeats {
  SortKeys keys;
  const uint32_t* order;
  Sites sites;
  uint32_t capacity;

  POINTSERVE_HD bool keep(uint32_t i) const {
    return i == 0 || !keys.equal(order[i - 1], order[i]);
  }
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const {
    if (rank < capacity) sites.set(rank, keys.get(order[i]));
  }
};

// Fills one row of taps of one site. Its inputs are consecutive in the sorted keys, so one binary
// search finds them all, and no hash table has to be cleared or sized.
struct FindRow {
  const uint64_t* keys;
  Count inputs;
  Grid grid;
  const Site* outputs;
  Window window;
  uint32_t* map;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t slice = item / window.kernel.y;
    const auto tap_y = static_cast<int32_t>(item % window.kernel.y);
    const auto tap_z = static_cast<int32_t>(slice % window.kernel.z);
    const Site out = outputs[slice / window.kernel.z];
    const int32_t left = out.x * window.stride.x - window.padding.x;
    Site in{out.batch, out.z * window.stride.z - window.padding.z + tap_z * window.dilation.z,
            out.y * window.stride.y - window.padding.y + tap_y * window.dilation.y,
            greater(left, 0)};

    const uint32_t count = inputs.get();
    uint32_t at = grid.contains(in) ? lower_bound(grid.key(in), count) : count;
    uint32_t* row = map + size_t{item} * window.kernel.x;
    for (int32_t tap = 0; tap < window.kernel.x; ++tap) {
      in.x = left + tap * window.dilation.x;
      uint32_t found = kNoIndex;
      if (grid.contains(in)) {
        const uint64_t key = grid.key(in);
        while (at < count && keys[at] < key) ++at;
        if (at < count && keys[at] == key) found = at;
      }
      row[tap] = found;
    }
  }

  POINTSERVE_HD uint32_t lower_bound(uint64_t key, uint32_t count) const {
    uint32_t first = 0;
    while (count > 1) {
      const uint32_t half = count / 2;
      first += keys[first + half - 1] < key ? half : 0;
      count -= half;
    }
    return first;  // At most one short, which the caller's scan makes up.
  }
};

}  // namespace

Sites allocate_sites(Executor& executor, Grid grid, size_t capacity, uint32_t batches) {
  return {grid,   executor.allocate<Site>(capacity), executor.allocate<uint64_t>(capacity), {}, {},
          batches};
}

SortKeys allocate_keys(Executor& executor, Count count, Grid grid, uint32_t batches) {
  const uint32_t bits = bit_width(grid.cells() * batches - 1);
  return SortKeys::allocate(executor, count, executor.variable(bits), bits);
}

Sites strided_sites(Executor& executor, const Sites& input, const Window& window, Grid grid,
                    size_t capacity) {
  const Axis x(window, grid, 0);
  const Axis y(window, grid, 1);
  const Axis z(window, grid, 2);
  const Count candidates = input.count.times(x.fan_out() * y.fan_out() * z.fan_out());
  capacity = lesser<size_t>(capacity, candidates.capacity());
  Sites sites = allocate_sites(executor, grid, capacity, input.batches);

  const Scratch scratch(executor);
  const SortKeys keys = allocate_keys(executor, candidates, grid, input.batches);
  const Count listed = select(
      executor, candidates,
      ListOutputs{input.coords, x, y, z, {x.fan_out(), y.fan_out(), z.fan_out()}, grid, keys});
  const uint32_t* order = sorted_order(executor, listed, keys);
  sites.needed =
      select(executor, listed, DropRepeats{keys, order, sites, static_cast<uint32_t>(capacity)});
  sites.count = sites.needed.limited_to(capacity);
  return sites;
}

const uint32_t* neighbor_map(Executor& executor, const Sites& input, const Sites& output,
                             const Window& window) {
  auto* map = executor.allocate<uint32_t>(size_t{output.count.capacity()} * window.taps());
  for_each(executor, output.count.times(window.kernel.y * window.kernel.z),
           FindRow{input.keys, input.count, input.grid, output.coords, window, map});
  return map;
}

}  // namespace pointserve::gpu
