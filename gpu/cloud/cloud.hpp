#pragma once

#include "gpu/cloud/layout.hpp"
#include "gpu/cloud/rows.hpp"
#include "gpu/runtime/executor.hpp"

namespace pointserve::gpu {

// Points on the device, in the layout in which they came. It owns nothing: to keep one beyond its
// request, copy_out() its bytes and then change `data` and `size`.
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

  size_t capacity_bytes() const { return size_t{size.capacity()} * layout.stride(); }
  // The user coordinates from which Rows::local measures.
  Vec3d local_origin() const { return origin + anchor; }
  Rows rows() const;

  // Other points of the same kind.
  Cloud with(const std::byte* other_data, Count other_size) const;
};

// What a PointCloud2 says about its bytes.
struct CloudShape {
  Layout layout;
  uint32_t width;
  uint32_t height = 1;
  uint32_t row_step = 0;  // 0 for rows without padding.
  Vec3d origin;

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
