#include "gpu/sparse/voxels.hpp"

#include <fmt/core.h>

#include "gpu/primitives/for_each.hpp"
#include "gpu/runtime/atomics.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

// A bad row is left out, so that the rest of the run stays in bounds; its result is discarded.
struct CheckRow {
  VoxelTensors tensors;
  InputSpace space;
  uint64_t* keys;
  uint32_t* rows;
  VoxelFaults* faults;

  POINTSERVE_HD void operator()(uint32_t row) const {
    const Site given = tensors.coords[row];
    const Index3 corner = space.grid.corner;
    const Site site{given.batch, from(corner.z, given.z), from(corner.y, given.y),
                    from(corner.x, given.x)};
    const auto batch = static_cast<uint32_t>(site.batch);
    uint64_t key = kNoKey;
    if (!space.grid.contains(site) || batch >= space.max_batches) {
      atomic_min(&faults->first_outside, row);
    } else if (batch >= tensors.batches) {
      atomic_max(&faults->missed_batches, batch + 1);
    } else {
      key = space.grid.key(site);
    }
    keys[row] = key;
    rows[row] = kNoIndex;
  }

  // What overflows comes out negative, and so outside.
  POINTSERVE_HD static int32_t from(int32_t corner, int32_t at) {
    return static_cast<int32_t>(int64_t{at} - corner);
  }
};

// In whatever order the rows of one site arrive, each but the first loses once.
struct PlaceRow {
  const uint64_t* keys;
  SiteIndex index;
  uint32_t* rows;
  VoxelFaults* faults;

  POINTSERVE_HD void operator()(uint32_t row) const {
    if (keys[row] == kNoKey) return;
    const uint32_t rival = atomic_min(rows + index.find(keys[row]), row);
    if (rival != kNoIndex) atomic_min(&faults->first_duplicate, greater(rival, row));
  }
};

}  // namespace

VoxelTensors upload_voxels(Executor& executor, std::span<const std::byte> coords,
                           std::span<const std::byte> features, ScalarType feature_type,
                           uint32_t channels) {
  if (feature_type != ScalarType::kFloat32 && feature_type != ScalarType::kFloat16) {
    throw InvalidArgument("features must be float32 or float16");
  }
  const uint32_t rows = Count(coords.size() / sizeof(Site)).capacity();
  if (coords.size() % sizeof(Site) != 0 || features.size() % size_of(feature_type) != 0 ||
      features.size() / size_of(feature_type) != uint64_t{rows} * channels) {
    throw InvalidArgument(fmt::format(
        "coords of {} bytes and features of {} bytes are not int32 [N, 4] and [N, {}] for one N",
        coords.size(), features.size(), channels));
  }
  uint32_t last_batch = 0;  // Batches usually come in order.
  if (rows > 0) memcpy(&last_batch, &coords[coords.size() - sizeof(Site)], sizeof(last_batch));
  return {reinterpret_cast<const Site*>(executor.upload(coords)),
          executor.upload(features),
          feature_type,
          rows,
          channels,
          greater(last_batch + 1, 1U)};
}

void VoxelFaults::throw_if_any(const InputSpace& space) const {
  if (first_outside != kNoIndex) {
    const Index3 low = space.grid.corner;
    const Index3 end = low + space.grid.size;
    throw InvalidArgument(
        fmt::format("row {} of coords is outside the model's grid: (batch, z, y, x) must be from "
                    "(0, {}, {}, {}) to below ({}, {}, {}, {})",
                    first_outside, low.z, low.y, low.x, space.max_batches, end.z, end.y, end.x));
  }
  if (first_duplicate != kNoIndex && missed_batches == 0) {
    throw InvalidArgument(
        fmt::format("row {} of coords is a duplicate of an earlier row; each site may appear once",
                    first_duplicate));
  }
}

Voxels sort_voxels(Executor& executor, VoxelTensors tensors, const InputSpace& space) {
  // A bad last row is refused, and must not size any buffer on the way.
  if (tensors.batches > space.max_batches) tensors.batches = 1;
  const Count count(tensors.rows);
  auto* faults = executor.variable<VoxelFaults>();
  auto* keys = executor.allocate<uint64_t>(tensors.rows);
  auto* rows = executor.allocate<uint32_t>(tensors.rows);
  for_each(executor, count, CheckRow{tensors, space, keys, rows, faults});
  const Sites sites = sites_of_keys(executor, space.grid, tensors.batches, keys, count);
  for_each(executor, count, PlaceRow{keys, sites.index, rows, faults});
  return {sites, tensors.features, tensors.feature_type, sites.count, rows, faults};
}

}  // namespace pointserve::gpu
