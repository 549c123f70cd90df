#include "gpu/sparse/features.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

struct Import {
  const std::byte* values;
  ScalarType type;
  const uint32_t* rows;
  Features to;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t site = item / to.channels;
    const uint32_t channel = item % to.channels;
    const size_t index = size_t{rows != nullptr ? rows[site] : site} * to.channels + channel;
    to.set(site, channel, static_cast<float>(Column{0, type}.get(values + index * size_of(type))));
    for (uint32_t padding = channel + to.channels; padding < to.width(); padding += to.channels) {
      to.set(site, padding, 0);
    }
  }
};

struct AddCorner {
  const Site* from;
  Index3 corner;
  Site* to;

  POINTSERVE_HD void operator()(uint32_t i) const {
    to[i] = {from[i].batch, from[i].z + corner.z, from[i].y + corner.y, from[i].x + corner.x};
  }
};

struct Export {
  Features from;
  const uint32_t* rows;
  float* values;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t site = item / from.channels;
    const uint32_t channel = item % from.channels;
    values[size_t{rows != nullptr ? rows[site] : site} * from.channels + channel] =
        from.get(site, channel);
  }
};

// Writes a few channels of one cell, so that neighbouring items write neighbouring values.
struct ExportCell {
  static constexpr uint32_t kChannels = 8;

  Features from;
  SiteIndex index;
  uint32_t cells;
  uint32_t keys;
  float* values;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t key = item % keys;
    const uint32_t site = index.find(key);
    float* cell = values + size_t{key / cells} * from.channels * cells + key % cells;
    const uint32_t first = item / keys * kChannels;
    for (uint32_t c = first; c < lesser(first + kChannels, from.channels); ++c) {
      cell[size_t{c} * cells] = site != kNoIndex ? from.get(site, c) : 0;
    }
  }
};

}  // namespace

void import_features(Executor& executor, const Voxels& voxels, const Features& to) {
  for_each(executor, to.sites.times(to.channels),
           Import{voxels.features, voxels.feature_type, voxels.rows, to});
}

const Site* export_coords(Executor& executor, const Sites& sites) {
  if (sites.grid.corner == Index3{}) return sites.coords;
  auto* coords = executor.allocate<Site>(sites.count.capacity());
  for_each(executor, sites.count, AddCorner{sites.coords, sites.grid.corner, coords});
  return coords;
}

const float* export_features(Executor& executor, const Features& from, const uint32_t* rows) {
  const Count count = from.sites.times(from.channels);
  auto* values = executor.allocate<float>(count.capacity());
  for_each(executor, count, Export{from, rows, values});
  return values;
}

const float* export_dense(Executor& executor, const Features& from, const Sites& sites) {
  const uint64_t keys = sites.grid.cells() * sites.batches;
  if (keys > Count::kLimit / from.channels) {
    throw LimitExceeded("a dense output of " + std::to_string(keys) + " cells and " +
                        std::to_string(from.channels) +
                        " channels is above the fixed limit of 2^31 values; ask for a sparse one");
  }
  auto* values = executor.allocate<float>(keys * from.channels);
  for_each(executor, Count(keys).times(ceil_div(from.channels, ExportCell::kChannels)),
           ExportCell{from, sites.index, static_cast<uint32_t>(sites.grid.cells()),
                      static_cast<uint32_t>(keys), values});
  return values;
}

}  // namespace pointserve::gpu
