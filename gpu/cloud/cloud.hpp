#pragma once

#include "gpu/cloud/layout.hpp"
#include "gpu/cloud/rows.hpp"
#include "gpu/cloud/scan_time.hpp"
#include "gpu/runtime/executor.hpp"

namespace pointserve::gpu {

// Within this of zero, float32 metres are right to half a millimetre.
inline constexpr double kFloat32Reach = 8192;

// The field that says which input of a merge a point came from.
inline constexpr const char* kSensorId = "sensor_id";

// What the steps of one request hand down with a cloud.
struct Lineage {
  bool tracks_input_index = false;
  // Each point's row in the filter's input; null while that is still its own.
  const uint32_t* input_index = nullptr;
  // Each point's place in the last search tree built, from which the next is made without a sort.
  const uint32_t* curve_rank = nullptr;
  // Memory that the next step may use for its output.
  std::span<std::byte> spare;
};

// Points on the device, in the layout in which they came. It owns nothing: to keep one beyond its
// request, copy_out() its bytes and give the settled() cloud their new address.
struct Cloud {
  Layout layout;
  const std::byte* data;  // Aligned to 16 bytes.
  Count size;
  // A point's user coordinates are its stored ones plus this.
  Vec3d origin;
  // Stored coordinates in the midst of a float64 cloud, so that offsets from it fit float32.
  // Zero for a float32 cloud.
  Vec3d anchor;
  // Known to hold no point whose x, y or z is not finite.
  bool finite = false;
  // Where the sensors are, in stored coordinates and by sensor_id. Empty for one sensor at zero.
  std::vector<Vec3d> sensors;
  ScanTime time;
  Lineage lineage;
  // Set if they were moved by a pose that only the device knows yet.
  Pending<std::vector<Vec3d>> moved_sensors;

  size_t capacity_bytes() const { return size_t{size.capacity()} * layout.stride(); }
  // The user coordinates from which Rows::local measures.
  Vec3d local_origin() const { return origin + anchor; }
  Rows rows() const;
  Vec3d sensor_position() const { return sensors.empty() ? Vec3d{} : sensors.front(); }
  // The uncropped scans that the points belong to; none if they have no times.
  std::vector<WholeScan> whole_scans() const;

  // Other points of the same kind.
  Cloud with(const std::byte* other_data, Count other_size) const;
  // After finish(): with its size, stamp and sensors known, and no other tie to the request than
  // `data`.
  Cloud settled(const Executor& done) const;
};

// What a PointCloud2 says about its bytes.
struct CloudShape {
  Layout layout;
  uint32_t width;
  uint32_t height = 1;
  uint32_t row_step = 0;  // 0 for rows without padding.
  Vec3d origin;
  std::optional<Stamp> stamp;
  std::optional<PointTime> point_time;  // If not that of a known driver.

  uint64_t points() const { return uint64_t{width} * height; }
  // Throws InvalidArgument unless this describes exactly `bytes` bytes. It allocates nothing.
  void check(size_t bytes) const;
};

// Checks the shape and uploads staged or shared bytes.
Cloud upload_cloud(Executor& executor, const CloudShape& shape, std::span<const std::byte> bytes);

inline void copy_out(Executor& executor, const Cloud& cloud, std::span<std::byte> to) {
  executor.copy_out(cloud.data, cloud.size, cloud.layout.stride(), to);
}

}  // namespace pointserve::gpu
