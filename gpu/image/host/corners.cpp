#include "gpu/image/host/corners.hpp"

#include <array>
#include <bit>

#include "gpu/image/fast.hpp"
#include "gpu/runtime/host/parallel.hpp"
#include "gpu/runtime/host/vectorised.hpp"

namespace pointserve::gpu::host {
namespace {

constexpr uint32_t kBandRows = 32;
constexpr uint32_t kLanes = 16;

using Bytes = uint8_t __attribute__((vector_size(kLanes)));

template <class Vector>
bool any(Vector lanes) {
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(lanes);
  return (halves[0] | halves[1]) != 0;
}

// At least the contrast, from the two ring pixels at these offsets and their opposites: an arc
// holds one of every two that are opposite.
inline Bytes contrast_bound(const uint8_t* pixel, ptrdiff_t first, ptrdiff_t second) {
  const auto a = fast::load<Bytes>(pixel + first);
  const auto b = fast::load<Bytes>(pixel + second);
  const auto c = fast::load<Bytes>(pixel - first);
  const auto d = fast::load<Bytes>(pixel - second);
  return fast::excess(fast::load<Bytes>(pixel), lesser(greater(a, c), greater(b, d)),
                      greater(lesser(a, c), lesser(b, d)));
}

// Apart from the loop that calls it, whose registers the ring would take.
[[gnu::noinline]] POINTSERVE_VECTORISED Bytes contrasts(const uint8_t* pixel, ptrdiff_t step) {
  return fast::Ring<Bytes>(pixel, step).contrast();
}

// Writes the contrast of a row's corners in [begin, end) to `out`, which starts as zeros.
POINTSERVE_VECTORISED void measure_row(const Image& image, uint32_t y, uint32_t begin, uint32_t end,
                                       uint8_t threshold, uint8_t* out) {
  const uint8_t* row = image.row(y);
  const ptrdiff_t step = image.row_step;
  if (end - begin < kLanes) {
    for (uint32_t x = begin; x < end; ++x) {
      const int contrast = fast::Ring<int>(row + x, step).contrast();
      if (contrast > threshold) out[x] = contrast;
    }
    return;
  }
  for (uint32_t next = begin; next < end; next += kLanes) {
    const uint32_t x = lesser(next, end - kLanes);
    const Bytes upright = contrast_bound(row + x, fast::kRadius, fast::kRadius * step);
    const Bytes diagonal = contrast_bound(row + x, 2 * step + 2, 2 * step - 2);
    if (!any(lesser(upright, diagonal) > threshold)) continue;
    const Bytes contrast = contrasts(row + x, step);
    const Bytes kept = contrast > threshold ? contrast : Bytes{};
    memcpy(out + x, &kept, kLanes);
  }
}

struct Band {
  uint32_t level;
  uint32_t top;
  uint32_t bottom;
};

std::vector<Corner> search_band(const Level& level, const Band& band, const CornerSearch& search) {
  const Image& image = level.grey;
  // Suppression looks one pixel beyond what is searched.
  const uint32_t margin = greater<uint32_t>(search.border - 1, fast::kRadius);
  const size_t step = image.width + sizeof(uint64_t);
  std::vector<uint8_t> map((band.bottom - band.top + 2) * step);
  const auto map_row = [&](uint32_t y) { return &map[(y + 1 - band.top) * step]; };
  for (uint32_t y = greater(band.top - 1, margin);
       y < lesser(band.bottom + 1, image.height - margin); ++y) {
    measure_row(image, y, margin, image.width - margin, search.threshold, map_row(y));
  }

  std::vector<Corner> corners;
  const uint32_t right = image.width - search.border;
  for (uint32_t y = band.top; y < band.bottom; ++y) {
    const uint8_t* contrast = map_row(y);
    for (uint32_t first = search.border; first < right; first += sizeof(uint64_t)) {
      uint64_t bytes = 0;
      memcpy(&bytes, contrast + first, sizeof(bytes));
      while (bytes != 0) {
        const uint32_t byte = std::countr_zero(bytes) / 8;
        bytes &= ~(uint64_t{0xff} << 8 * byte);
        const uint32_t x = first + byte;
        if (x >= right || !level.allows(x, y)) continue;
        if (search.suppress && !fast::is_peak(contrast + x, step)) continue;
        corners.push_back({static_cast<uint16_t>(x), static_cast<uint16_t>(y), band.level,
                           static_cast<float>(contrast[x] - 1)});
      }
    }
  }
  return corners;
}

}  // namespace

std::vector<std::vector<Corner>> find_corners(std::span<const Level> levels,
                                              const CornerSearch& search) {
  std::vector<Band> bands;
  for (uint32_t level = 0; level < levels.size(); ++level) {
    if (search.span(levels[level].grey.width) == 0) continue;
    const uint32_t end = search.border + search.span(levels[level].grey.height);
    for (uint32_t top = search.border; top < end; top += kBandRows) {
      bands.push_back({level, top, lesser(top + kBandRows, end)});
    }
  }
  std::vector<std::vector<Corner>> corners(bands.size());
  parallel_ranges(bands.size(), 1, [&](uint32_t begin, uint32_t end) {
    for (uint32_t i = begin; i < end; ++i) {
      corners[i] = search_band(levels[bands[i].level], bands[i], search);
    }
  });
  return corners;
}

}  // namespace pointserve::gpu::host
