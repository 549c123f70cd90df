#include "gpu/sparse/voxels.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/groups.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

// A bad row gets key 0, so that the rest of the run stays in bounds; its result is discarded.
struct CheckRow {
  VoxelTensors tensors;
  Grid grid;
  SortKeys keys;
  VoxelFaults* faults;

  POINTSERVE_HD void operator()(uint32_t row) const {
    const Site site = tensors.coords[row];
    const auto batch = static_cast<uint32_t>(site.batch);
    uint64_t key = 0;
    if (!grid.contains(site) || batch >= kMaxBatches) {
      atomic_min(&faults->first_outside, row);
    } else if (batch >= tensors.batches) {
      atomic_max(&faults->missed_batches, batch + 1);
    } else {
      key = grid.key(site);
    }
    keys.set(row, key);
  }
};

struct PlaceRow {
  SortKeys keys;
  const uint32_t* order;
  Sites sites;
  VoxelFaults* faults;

  POINTSERVE_HD void operator()(uint32_t i) const {
    if (i > 0 && keys.equal(order[i - 1], order[i])) atomic_min(&faults->first_duplicate, order[i]);
    sites.set(i, keys.get(order[i]));
  }
};

// spconv's float32 arithmetic, to the bit.
struct BinPoint {
  Rows rows;
  Vec3d origin;
  Vec3f min;
  Vec3f voxel_size;
  Vec3f counts;
  Grid grid;
  SortKeys keys;
  uint32_t* points;

  POINTSERVE_HD Vec3f position(uint32_t i) const {
    const Vec3f offset = (rows.stored(i) + origin).as<float>() - min;
    return {offset.x / voxel_size.x, offset.y / voxel_size.y, offset.z / voxel_size.z};
  }

  POINTSERVE_HD bool keep(uint32_t i) const {
    const Vec3f at = position(i);
    return at.x >= 0 && at.x < counts.x && at.y >= 0 && at.y < counts.y && at.z >= 0 &&
           at.z < counts.z;
  }

  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const {
    const Index3 voxel = position(i).as<int32_t>();
    keys.set(rank, grid.key({0, voxel.z, voxel.y, voxel.x}));
    points[rank] = i;
  }
};

struct FeatureSource {
  Column column;
  double offset;
  double scale;
};

struct AverageFeature {
  BinPoint binned;
  Groups voxels;
  const FeatureSource* sources;
  uint32_t channels;
  uint32_t max_points;
  Sites sites;
  float* features;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t voxel = item / channels;
    const FeatureSource source = sources[item % channels];
    const uint32_t begin = voxels.begin(voxel);
    const uint32_t count = lesser(voxels.end(voxel) - begin, max_points);
    double sum = 0;
    for (uint32_t k = 0; k < count; ++k) {
      sum += source.column.get(binned.rows.row(binned.points[voxels.order[begin + k]]));
    }
    features[item] = static_cast<float>((sum / count + source.offset) * source.scale);
    if (item % channels == 0) sites.set(voxel, binned.keys.get(voxels.order[begin]));
  }
};

std::vector<FeatureSource> feature_sources(const Cloud& cloud, const Voxelization& voxelization) {
  std::vector<FeatureSource> sources;
  for (const InputFeature& feature : voxelization.features) {
    const Field& field = cloud.layout.require(feature.field);
    const std::optional<uint32_t> axis = cloud.layout.axis_of(field);
    sources.push_back({field.column(), axis ? cloud.origin[*axis] : 0, feature.scale});
  }
  return sources;
}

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
          std::min(last_batch, kMaxBatches - 1) + 1};
}

void VoxelFaults::throw_if_any(Grid grid) const {
  if (first_outside != kNoIndex) {
    throw InvalidArgument(fmt::format(
        "row {} of coords is outside the model's grid: (batch, z, y, x) must be from 0 to below "
        "({}, {}, {}, {})",
        first_outside, kMaxBatches, grid.size.z, grid.size.y, grid.size.x));
  }
  if (first_duplicate != kNoIndex && missed_batches == 0) {
    throw InvalidArgument(
        fmt::format("row {} of coords is a duplicate of an earlier row; each site may appear once",
                    first_duplicate));
  }
}

Voxels sort_voxels(Executor& executor, const VoxelTensors& tensors, Grid grid) {
  const Count count(tensors.rows);
  Sites sites = allocate_sites(executor, grid, tensors.rows, tensors.batches);
  sites.count = sites.needed = count;
  auto* faults = executor.variable<VoxelFaults>();
  const SortKeys keys = allocate_keys(executor, count, grid, tensors.batches);
  for_each(executor, count, CheckRow{tensors, grid, keys, faults});
  const uint32_t* order = sorted_order(executor, count, keys);
  for_each(executor, count, PlaceRow{keys, order, sites, faults});
  return {sites, tensors.features, tensors.feature_type, order, faults};
}

Vec3d voxel_counts(const Voxelization& voxelization) {
  const Vec3d span = voxelization.max - voxelization.min;
  const Vec3d size = voxelization.voxel_size;
  return {std::round(span.x / size.x), std::round(span.y / size.y), std::round(span.z / size.z)};
}

Voxels voxelize(Executor& executor, const Cloud& cloud, const Voxelization& voxelization,
                Grid grid) {
  const std::vector<FeatureSource> sources = feature_sources(cloud, voxelization);
  const auto channels = static_cast<uint32_t>(sources.size());
  Sites sites = allocate_sites(executor, grid, cloud.size.capacity(), 1);
  auto* features = executor.allocate<float>(size_t{cloud.size.capacity()} * channels);

  const Scratch scratch(executor);
  const BinPoint bin{cloud.rows(),
                     cloud.origin,
                     voxelization.min.as<float>(),
                     voxelization.voxel_size.as<float>(),
                     voxel_counts(voxelization).as<float>(),
                     grid,
                     allocate_keys(executor, cloud.size, grid, 1),
                     executor.allocate<uint32_t>(cloud.size.capacity())};
  const Count inside = select(executor, cloud.size, bin);
  const Groups voxels = group_by_key(executor, inside, bin.keys, inside);
  sites.count = sites.needed = voxels.count;
  for_each(executor, voxels.count.times(channels),
           AverageFeature{bin, voxels, executor.variables(std::span(sources)), channels,
                          voxelization.max_points_per_voxel, sites, features});
  return {sites, reinterpret_cast<const std::byte*>(features), ScalarType::kFloat32};
}

}  // namespace pointserve::gpu
