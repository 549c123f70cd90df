#pragma once

#include <optional>
#include <vector>

#include "gpu/cloud/layout.hpp"
#include "gpu/cloud/rows.hpp"
#include "gpu/runtime/executor.hpp"

namespace pointserve::gpu {

// Nanoseconds on the sensor's clock.
using Stamp = int64_t;

// Stamps are within this of zero, the year 2112 in Unix time, so that their differences fit.
inline constexpr double kLatestSecond = 4.5e9;

inline double seconds_between(Stamp from, Stamp to) {
  return static_cast<double>(to - from) * 1e-9;
}

// What a cloud's time field means; PointTime in cloud.proto.
struct PointTime {
  std::string field;
  double unit = 1;  // Seconds.
  bool absolute = false;
  double offset = 0;
  bool deskewed = false;
};

// That of a driver's layout, if this is one. Other fields are never guessed at.
std::optional<PointTime> known_point_time(const Layout& layout);

// Reads a point's time as seconds from a stamp.
struct TimeReader {
  Column column;
  double unit;
  double offset;
  bool absolute;

  POINTSERVE_HD double seconds(const std::byte* row) const {
    return column.get(row) * unit + offset;
  }
};

// The times of a scan as the sensor sent it.
struct WholeScan {
  Rows rows;
  Count size;
  TimeReader times;
};

// When a cloud's points were measured.
struct ScanTime {
  std::optional<Stamp> stamp;
  std::optional<PointTime> points;

  // The scans that the cloud was cut or merged from, whose span a motion refers to. Empty if the
  // cloud is whole, or if they belonged to an earlier request: then `span_lost` is set.
  std::vector<WholeScan> sources;
  bool span_lost = false;

  // Why the points' times no longer say where the sensor was, or null.
  const char* unusable = nullptr;
  // Each point and its time are the means of a voxel's.
  bool averaged = false;
  // Set by deskewing: seconds from `stamp` to the cloud's new one.
  Pending<double> restamp;

  // Why the cloud cannot be deskewed even if it has times, or null.
  const char* obstacle() const;

  // Throws InvalidArgument unless the points have times.
  TimeReader reader(const Layout& layout) const;

  // With the new stamp in place, and nothing left that refers to the finished request.
  ScanTime settled(const Executor& done) const;
};

}  // namespace pointserve::gpu
