#include "gpu/image/pyramid.hpp"

#include <cmath>

#include "gpu/image/paint.hpp"

namespace pointserve::gpu {
namespace {

// Along one axis: the first of the two pixels to blend, and the second's weight out of 256.
struct alignas(4) Tap {
  uint16_t first;
  uint16_t weight;

  POINTSERVE_HD static Tap at(uint32_t i, uint32_t from, uint32_t to) {
    const double position = 1 / (static_cast<double>(to) / from) * (i + 0.5) - 0.5;
    const uint32_t first = lesser(static_cast<uint32_t>(position), from - 2);
    return {static_cast<uint16_t>(first), static_cast<uint16_t>(rint((position - first) * 256))};
  }

  POINTSERVE_HD uint32_t blend(uint32_t a, uint32_t b) const {
    return a * (256 - weight) + b * weight;
  }
};

// Each level but the first has `stride` taps: its columns', then its rows'.
struct MakeTaps {
  const Level* levels;
  uint32_t stride;
  Tap* taps;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const Image& from = levels[item / stride].grey;
    const Image& to = levels[item / stride + 1].grey;
    const uint32_t i = item % stride;
    if (i < to.width) {
      taps[item] = Tap::at(i, from.width, to.width);
    } else if (i < to.width + to.height) {
      taps[item] = Tap::at(i - to.width, from.height, to.height);
    }
  }
};

template <bool kMask>
struct Resize {
  Image from;
  const Tap* columns;
  const Tap* rows;

  POINTSERVE_HD static uint32_t value(uint8_t pixel) { return kMask && pixel != 0 ? 255 : pixel; }

  POINTSERVE_HD static uint32_t rounded(uint32_t sum) {
    const uint32_t pixel = (sum + 32768) >> 16;
    return kMask && pixel != 255 ? 0 : pixel;
  }

  POINTSERVE_HD uint32_t between_rows(Tap row, size_t x) const {
    const uint8_t* upper = from.row(row.first);
    return row.blend(value(upper[x]), value(upper[x + from.row_step]));
  }

  POINTSERVE_HD uint32_t operator()(uint32_t x, uint32_t y) const {
    const Tap column = columns[x];
    const Tap row = rows[y];
    return rounded(
        column.blend(between_rows(row, column.first), between_rows(row, column.first + 1)));
  }
};

// The CPU blends two whole rows first, which vectorises.
template <bool kMask>
void resize(Executor& executor, const Image& to, const Resize<kMask>& shared) {
  POINTSERVE_RETURN_IF_CUDA(executor, paint(executor, to, shared));
  host::parallel_ranges(to.height, 16, [&](uint32_t begin, uint32_t end) {
    const Resize<kMask> job = shared;  // A copy that the stores cannot alias.
    std::vector<uint16_t> buffer(job.from.width);
    const std::span<uint16_t> blended = buffer;
    for (uint32_t y = begin; y < end; ++y) {
      const Tap row = job.rows[y];
      for (size_t x = 0; x < blended.size(); ++x) blended[x] = job.between_rows(row, x);
      const std::span out(canvas(to) + size_t{y} * to.row_step, to.width);
      for (size_t x = 0; x < out.size(); ++x) {
        const Tap column = job.columns[x];
        out[x] = job.rounded(column.blend(blended[column.first], blended[column.first + 1]));
      }
    }
  });
}

std::vector<Level> allocate_levels(Executor& executor, const Level& first,
                                   const PyramidShape& shape) {
  std::vector<Level> levels = {first};
  while (levels.size() < shape.levels) {
    const auto scale = static_cast<float>(std::pow(double{shape.scale_factor}, levels.size()));
    const uint32_t width = std::lrint(first.grey.width * (1 / scale));
    const uint32_t height = std::lrint(first.grey.height * (1 / scale));
    if (lesser(width, height) < shape.min_side) break;
    const bool masked = first.mask.pixels != nullptr;
    levels.push_back({allocate_image(executor, width, height),
                      masked ? allocate_image(executor, width, height) : Image{}, scale});
  }
  return levels;
}

}  // namespace

Pyramid build_pyramid(Executor& executor, const Level& first, const PyramidShape& shape) {
  std::vector<Level> levels = allocate_levels(executor, first, shape);
  const Level* device_levels = executor.variables<Level>(levels);

  const Scratch scratch(executor);
  const uint32_t stride = first.grey.width + first.grey.height;
  const Count tap_count((levels.size() - 1) * stride);
  Tap* taps = executor.allocate<Tap>(tap_count.capacity());
  for_each(executor, tap_count, MakeTaps{device_levels, stride, taps});

  for (size_t i = 1; i < levels.size(); ++i) {
    const Level& from = levels[i - 1];
    const Tap* columns = taps + (i - 1) * stride;
    const Tap* rows = columns + levels[i].grey.width;
    resize(executor, levels[i].grey, Resize<false>{from.grey, columns, rows});
    if (from.mask.pixels != nullptr) {
      resize(executor, levels[i].mask, Resize<true>{from.mask, columns, rows});
    }
  }
  return {std::move(levels), device_levels};
}

}  // namespace pointserve::gpu
