#include "gpu/tracking/local_map.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/runtime/atomics.hpp"
#include "gpu/runtime/carver.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

Cloud cloud_of(const Point* points, Count size, Vec3d origin) {
  static const Layout kLayout({Layout::xyz().axis(0), Layout::xyz().axis(1), Layout::xyz().axis(2)},
                              sizeof(Point));
  return {kLayout, reinterpret_cast<const std::byte*>(points), size, origin};
}

// The scan's points and then the old map's, in the new map's coordinates.
struct Candidates {
  static constexpr uint32_t kIndexBits = 26;

  struct One {
    Vec3f point;
    Vec3f normal;
    float range;
  };

  const Point* scan_points;
  const Point* scan_normals;
  Count scan_size;
  const Pose* pose;
  Vec3d scan_shift;

  const Point* old_points;
  const Point* old_normals;
  const float* old_ranges;
  Count old_size;
  Vec3f old_shift;

  Vec3f sensor;
  float max_range;
  VoxelTable table;

  POINTSERVE_HD One operator[](uint32_t i) const {
    const uint32_t scanned = scan_size.get();
    if (i >= scanned) {
      const uint32_t k = i - scanned;
      return {Vec3f(old_points[k]) + old_shift, old_normals[k], old_ranges[k]};
    }
    const Vec3f point = (*pose * scan_points[i].as<double>() + scan_shift).as<float>();
    return {point, (pose->rotation * scan_normals[i].as<double>()).as<float>(),
            norm(point - sensor)};
  }

  // The least claim to a voxel wins. An old point stays, and so anchors the track, until its place
  // is seen from much nearer, where a lidar's rings are close enough to give a better normal.
  POINTSERVE_HD uint32_t claim(uint32_t i, const One& candidate) const {
    const uint32_t distance = bit_width(static_cast<uint32_t>(4 * candidate.range / max_range));
    const uint32_t is_new = i < scan_size.get() ? 1 : 0;
    return (2 * distance + is_new) << kIndexBits | i;
  }

  POINTSERVE_HD bool in_range(const One& candidate) const {
    return squared_norm(candidate.point - sensor) <= max_range * max_range;
  }
};

struct CountCandidates {
  Count scan_size;
  Count old_size;
  uint32_t* total;

  POINTSERVE_HD void operator()(uint32_t /*only*/) const {
    *total = scan_size.get() + old_size.get();
  }
};

struct ClaimVoxel {
  Candidates candidates;

  POINTSERVE_HD void operator()(uint32_t i) const {
    const Candidates::One candidate = candidates[i];
    if (!candidates.in_range(candidate)) return;
    const VoxelTable::Entry entry =
        candidates.table.enter(candidates.table.cell_of(candidate.point));
    if (entry.value != nullptr) atomic_min(entry.value, candidates.claim(i, candidate));
  }
};

struct KeepWinners {
  Candidates candidates;
  uint32_t room;
  Point* points;
  Point* normals;
  float* ranges;

  POINTSERVE_HD bool keep(uint32_t i) const {
    const Candidates::One candidate = candidates[i];
    return candidates.in_range(candidate) &&
           candidates.table.find(candidates.table.cell_of(candidate.point)) ==
               candidates.claim(i, candidate);
  }

  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const {
    if (rank >= room) return;
    const Candidates::One candidate = candidates[i];
    points[rank] = {candidate.point};
    normals[rank] = {candidate.normal};
    ranges[rank] = candidate.range;
  }
};

struct Parts {
  std::byte* tree;
  Point* normals;
  float* ranges;
};

Parts lay_out(Carver& carver, uint32_t room) {
  return {carver.take<std::byte>(point_tree_bytes(room)), carver.take<Point>(room),
          carver.take<float>(room)};
}

// A whole number of voxels, so that they stay where they are when the origin moves.
Vec3d origin_near(Vec3d sensor, double leaf) {
  const double step = 512 * leaf;
  return Vec3d{std::round(sensor.x / step), std::round(sensor.y / step),
               std::round(sensor.z / step)} *
         step;
}

}  // namespace

Cloud LocalMap::cloud() const {
  return cloud_of(surface.tree.points, size, origin);
}

size_t local_map_bytes(const LocalMapLimits& limits) {
  Carver measure;
  lay_out(measure, limits.max_points);
  return measure.used();
}

LocalMap extend_map(Executor& executor, const LocalMap* old, const PlacedScan& scan,
                    const LocalMapLimits& limits, std::byte* storage) {
  const Vec3d origin = origin_near(scan.sensor, limits.leaf);
  Candidates candidates{.scan_points = scan.surface.tree.points,
                        .scan_normals = scan.surface.normals,
                        .scan_size = scan.surface.tree.size(),
                        .pose = scan.pose,
                        .scan_shift = scan.pose_origin - origin,
                        .sensor = (scan.sensor - origin).as<float>(),
                        .max_range = static_cast<float>(limits.max_range)};
  if (old != nullptr) {
    candidates.old_points = old->surface.tree.points;
    candidates.old_normals = old->surface.normals;
    candidates.old_ranges = old->ranges;
    candidates.old_size = old->surface.tree.size();
    candidates.old_shift = (old->origin - origin).as<float>();
  }
  const size_t most = size_t{candidates.scan_size.capacity()} + limits.max_points;
  if (most >> Candidates::kIndexBits != 0) {
    throw LimitExceeded("a scan and the local map may have 2^26 points between them");
  }

  const Scratch scratch(executor);
  auto* total = executor.variable<uint32_t>();
  const Count count(total, most);
  const Count slots = count.times(VoxelTable::kSlotsPerCell);
  candidates.table = {executor.allocate<VoxelTable::Slot>(slots.capacity()), slots,
                      static_cast<float>(1 / limits.leaf)};
  for_each(executor, Count(1), CountCandidates{candidates.scan_size, candidates.old_size, total});
  for_each(executor, slots, ClearSlot{candidates.table.slots});
  for_each(executor, count, ClaimVoxel{candidates});

  Carver carver(storage);
  const Parts parts = lay_out(carver, limits.max_points);
  auto* points = executor.allocate<Point>(limits.max_points);
  const Count kept =
      select(executor, count,
             KeepWinners{candidates, limits.max_points, points, parts.normals, parts.ranges});
  const Cloud cloud = cloud_of(points, kept.limited_to(limits.max_points), origin);
  return {{build_point_tree(executor, cloud, parts.tree), parts.normals},
          parts.ranges,
          origin,
          cloud.size};
}

}  // namespace pointserve::gpu
