#include "gpu/sparse/voxelize.hpp"

#include "gpu/cloud/field_names.hpp"
#include "gpu/cloud/normal_columns.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/groups.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

struct FeatureSource {
  enum Kind : uint32_t { kX, kY, kZ, kNormalX, kNormalY, kNormalZ, kColumn, kTimeLag };

  Kind kind;
  Column column;
  double scale;
};

// The sweeps' points are numbered in one sequence, in which each sweep takes up its capacity.
struct SweepPoints {
  Rows rows;
  Count size;
  uint32_t first;
  Vec3d origin;
  bool posed;
  Pose pose;
  NormalColumns normals;
  double time_lag;
  const FeatureSource* features;

  POINTSERVE_HD static const SweepPoints& of(const SweepPoints* sweeps, uint32_t point) {
    while (point - sweeps->first >= sweeps->size.capacity()) ++sweeps;
    return *sweeps;
  }

  POINTSERVE_HD bool has(uint32_t point) const {
    return point - first < size.get() && !(posed && rows.stored(point - first) == Vec3d{});
  }

  POINTSERVE_HD Vec3d position(uint32_t point) const {
    const Vec3d own = rows.stored(point - first) + origin;
    return posed ? pose * own : own;
  }

  POINTSERVE_HD double feature(uint32_t point, uint32_t channel) const {
    const FeatureSource source = features[channel];
    const std::byte* row = rows.row(point - first);
    if (source.kind == FeatureSource::kTimeLag) return source.scale * time_lag;
    if (source.kind == FeatureSource::kColumn) return source.scale * source.column.get(row);
    if (source.kind <= FeatureSource::kZ) return source.scale * position(point)[source.kind];
    return source.scale * (pose.rotation * normals.get(row))[source.kind - FeatureSource::kNormalX];
  }
};

// spconv's float32 arithmetic, to the bit.
struct BinPoint {
  const SweepPoints* sweeps;
  Vec3f min;
  Vec3f voxel_size;
  Vec3f counts;
  Grid grid;
  SortKeys keys;
  uint32_t* points;

  POINTSERVE_HD Vec3f position(uint32_t i) const {
    const Vec3f offset = SweepPoints::of(sweeps, i).position(i).as<float>() - min;
    return {offset.x / voxel_size.x, offset.y / voxel_size.y, offset.z / voxel_size.z};
  }

  POINTSERVE_HD bool keep(uint32_t i) const {
    if (!SweepPoints::of(sweeps, i).has(i)) return false;
    const Vec3f at = position(i);
    return at.x >= 0 && at.x < counts.x && at.y >= 0 && at.y < counts.y && at.z >= 0 &&
           at.z < counts.z;
  }

  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const {
    const Index3 voxel = position(i).as<int32_t>() - grid.corner;
    keys.set(rank, grid.key({0, voxel.z, voxel.y, voxel.x}));
    points[rank] = i;
  }
};

struct FlagOpeners {
  Sorted points;
  bool* opens_voxel;

  POINTSERVE_HD void operator()(uint32_t i) const {
    opens_voxel[points.order[i]] = i == 0 || !points.same_key(i - 1, i);
  }
};

// Finds the point that would open one voxel too many.
struct FindCutoff {
  const bool* opens_voxel;
  uint32_t max_voxels;
  uint32_t* cutoff;

  POINTSERVE_HD bool keep(uint32_t point) const { return opens_voxel[point]; }
  POINTSERVE_HD void emit(uint32_t point, uint32_t rank) const {
    if (rank == max_voxels) *cutoff = point;
  }
};

struct KeepEarlyVoxels {
  Groups voxels;
  const uint32_t* cutoff;
  uint32_t* kept;

  POINTSERVE_HD bool keep(uint32_t v) const { return voxels.order[voxels.begin(v)] < *cutoff; }
  POINTSERVE_HD void emit(uint32_t v, uint32_t rank) const { kept[rank] = v; }
};

struct AverageFeature {
  BinPoint binned;
  Groups voxels;
  const uint32_t* kept;  // Null for all.
  uint32_t channels;
  uint32_t max_points;
  uint64_t* keys;
  float* features;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t site = item / channels;
    const uint32_t channel = item % channels;
    const uint32_t voxel = kept != nullptr ? kept[site] : site;
    const uint32_t begin = voxels.begin(voxel);
    const uint32_t count = lesser(voxels.end(voxel) - begin, max_points);
    double sum = 0;
    for (uint32_t k = 0; k < count; ++k) {
      const uint32_t point = binned.points[voxels.order[begin + k]];
      sum += SweepPoints::of(binned.sweeps, point).feature(point, channel);
    }
    features[item] = static_cast<float>(sum / count);
    if (channel == 0) keys[site] = binned.keys.get(voxels.order[begin]);
  }
};

FeatureSource source_of(const InputFeature& feature, const Sweep& sweep) {
  if (feature.time_lag && sweep.time_lag) return {FeatureSource::kTimeLag, {}, feature.scale};
  const Layout& layout = sweep.cloud.layout;
  if (feature.time_lag && layout.find(feature.field) == nullptr) {
    throw InvalidArgument("the model needs a time lag, and the cloud has no field '" +
                          feature.field + "'; add it, or send sweeps, whose stamps give it");
  }
  const Field& field = layout.require(feature.field);
  uint32_t kind = layout.axis_of(field).value_or(FeatureSource::kColumn);
  const Parts normal = find_normal(layout).value_or(Parts{});
  for (uint32_t axis = 0; axis < normal.size(); ++axis) {
    if (sweep.pose && normal[axis] == &field) kind = FeatureSource::kNormalX + axis;
  }
  return {static_cast<FeatureSource::Kind>(kind), field.column(), feature.scale};
}

std::vector<SweepPoints> number_points(Executor& executor, const Sweeps& sweeps,
                                       const Voxelization& voxelization) {
  require_between("the number of sweeps", static_cast<double>(sweeps.size()), 1, kMaxSweeps);
  std::vector<SweepPoints> numbered;
  size_t first = 0;
  for (const Sweep& sweep : sweeps) {
    std::vector<FeatureSource> sources;
    sources.reserve(voxelization.features.size());
    for (const InputFeature& feature : voxelization.features) {
      sources.push_back(source_of(feature, sweep));
    }
    numbered.push_back({sweep.cloud.rows(), sweep.cloud.size, Count(first).capacity(),
                        sweep.cloud.origin, sweep.pose.has_value(), sweep.pose.value_or(Pose{}),
                        NormalColumns::of(sweep.cloud.layout), sweep.time_lag.value_or(0),
                        executor.variables<FeatureSource>(sources)});
    first += sweep.cloud.size.capacity();
  }
  return numbered;
}

// Lists in `kept` the voxels whose first points come first, as spconv does.
Count keep_earliest(Executor& executor, const Groups& voxels, uint32_t max_voxels, uint32_t* kept) {
  auto* opens_voxel = executor.allocate<bool>(voxels.members.capacity());
  auto* cutoff = executor.variable(uint32_t{kNoIndex});
  for_each(executor, voxels.members, FlagOpeners{voxels, opens_voxel});
  select(executor, voxels.members, FindCutoff{opens_voxel, max_voxels, cutoff});
  return select(executor, voxels.count, KeepEarlyVoxels{voxels, cutoff, kept})
      .limited_to(max_voxels);
}

}  // namespace

Voxels voxelize(Executor& executor, const Sweeps& sweeps, const Voxelization& voxelization,
                Grid grid) {
  const std::vector<SweepPoints> numbered = number_points(executor, sweeps, voxelization);
  const Count points(size_t{numbered.back().first} + numbered.back().size.capacity());
  const uint32_t key_bits = bit_width(grid.cells() - 1);
  const BinPoint bin{executor.variables<SweepPoints>(numbered),
                     voxelization.min.as<float>(),
                     voxelization.voxel_size.as<float>(),
                     voxelization.counts().as<float>(),
                     grid,
                     SortKeys::allocate(executor, points, executor.variable(key_bits), key_bits),
                     executor.allocate<uint32_t>(points.capacity())};
  const Count inside = select(executor, points, bin);
  const Groups voxels = group_by_key(executor, inside, bin.keys, inside);

  Count count = voxels.count;
  uint32_t* kept = nullptr;
  if (voxelization.max_voxels != 0) {
    kept = executor.allocate<uint32_t>(count.capacity());
    count = keep_earliest(executor, voxels, voxelization.max_voxels, kept);
  }
  const auto channels = static_cast<uint32_t>(voxelization.features.size());
  auto* keys = executor.allocate<uint64_t>(count.capacity());
  auto* features = executor.allocate<float>(count.times(channels).capacity());
  for_each(executor, count.times(channels),
           AverageFeature{bin, voxels, kept, channels, voxelization.max_points_per_voxel, keys,
                          features});
  return {sites_of_keys(executor, grid, 1, keys, count),
          reinterpret_cast<const std::byte*>(features), ScalarType::kFloat32, voxels.count};
}

}  // namespace pointserve::gpu
