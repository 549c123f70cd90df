#include "gpu/cloud/scan_time.hpp"

#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {

std::optional<PointTime> known_point_time(const Layout& layout) {
  const auto has = [&layout](const char* name, ScalarType type) {
    const Field* field = layout.find(name);
    return field != nullptr && field->type == type && field->count == 1;
  };
  using enum ScalarType;
  if (has("time", kFloat32)) return PointTime{"time", 1};  // Velodyne.
  if (has("t", kUint32)) return PointTime{"t", 1e-9};      // Ouster.
  if (has("timestamp", kFloat64)) {
    if (has("line", kUint8)) return PointTime{"timestamp", 1e-9, true};  // Livox.
    if (has("ring", kUint16)) return PointTime{"timestamp", 1, true};    // Hesai.
  }
  return std::nullopt;
}

const char* ScanTime::obstacle() const {
  if (points && points->deskewed) return "it has been deskewed already";
  return averaged ? "voxel-grid has mixed its points' times; deskew first" : unusable;
}

TimeReader ScanTime::reader(const Layout& layout) const {
  if (!points) {
    throw InvalidArgument(
        "the cloud's fields are not those of a known driver, so its points have no times; declare "
        "the time's field, unit and base. Its fields are: " +
        layout.names());
  }
  const double base = points->absolute ? seconds_between(0, stamp.value_or(0)) : 0;
  return {layout.require(points->field).column(), points->unit, points->offset - base,
          points->absolute};
}

ScanTime ScanTime::settled(const Executor& done) const {
  ScanTime later{stamp, points, {}, span_lost || !sources.empty(), unusable, averaged};
  if (restamp) {
    const double shift = restamp(done);
    const double start = seconds_between(0, stamp.value_or(0));
    require_between("the deskewed cloud's stamp, in seconds,", start + shift, -kLatestSecond,
                    kLatestSecond);
    const bool relative = points && !points->absolute;
    // Relative times alone are no clock: each scan of a sequence would get the same stamp.
    if (stamp || !relative) later.stamp = stamp.value_or(0) + std::llround(shift * 1e9);
    if (relative) later.points->offset -= shift;
  }
  return later;
}

}  // namespace pointserve::gpu
