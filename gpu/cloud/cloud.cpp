#include "gpu/cloud/cloud.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "gpu/primitives/for_each.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

struct DropRowPadding {
  const std::byte* padded;
  std::byte* packed;
  uint32_t width;
  uint32_t stride;
  uint32_t row_step;

  POINTSERVE_HD void operator()(uint32_t i) const {
    memcpy(packed + size_t{i} * stride,
           padded + size_t{i / width} * row_step + size_t{i % width} * stride, stride);
  }
};

uint64_t row_bytes(const CloudShape& shape) {
  return shape.row_step != 0 ? shape.row_step : uint64_t{shape.width} * shape.layout.stride();
}

// The median of a sample, which stray points and no-returns cannot move.
Vec3d find_anchor(const CloudShape& shape, Rows rows) {
  constexpr uint64_t kSamples = 63;
  const std::byte* first = rows.data;
  std::vector<Vec3d> sample;
  for (uint64_t i = 0; i < shape.points();) {
    rows.data = first + i / shape.width * row_bytes(shape);
    const Vec3d point = rows.stored(i % shape.width);
    const bool usable = is_finite(point) && !(point == Vec3d{});
    if (usable) sample.push_back(point);
    i += usable ? ceil_div(shape.points(), kSamples) : 1;
  }
  if (sample.empty()) return {};
  const auto median = [&sample](double Vec3d::* axis) {
    const auto middle = sample.begin() + static_cast<std::ptrdiff_t>(sample.size() - 1) / 2;
    std::ranges::nth_element(sample, middle, {}, axis);
    return std::round((*middle).*axis);
  };
  return {median(&Vec3d::x), median(&Vec3d::y), median(&Vec3d::z)};
}

}  // namespace

Rows Cloud::rows() const {
  return {data,
          layout.stride(),
          {layout.axis(0).offset, layout.axis(1).offset, layout.axis(2).offset},
          layout.has_float64_axes(),
          anchor};
}

Cloud Cloud::with(const std::byte* other_data, Count other_size) const {
  Cloud other = *this;
  other.data = other_data;
  other.size = other_size;
  other.lineage = {};
  return other;
}

std::vector<WholeScan> Cloud::whole_scans() const {
  if (!time.points) return {};
  return time.sources.empty() ? std::vector{WholeScan{rows(), size, time.reader(layout)}}
                              : time.sources;
}

Cloud Cloud::settled(const Executor& done) const {
  Cloud known = with(data, Count(done.read(size)));
  known.time = time.settled(done);
  if (moved_sensors) known.sensors = std::exchange(known.moved_sensors, nullptr)(done);
  return known;
}

void CloudShape::check(size_t bytes) const {
  if (!is_finite(origin)) throw InvalidArgument("origin must be finite");
  if (point_time) {
    layout.require(point_time->field);
    require_between("time.offset", point_time->offset, -kLatestSecond, kLatestSecond);
  }
  if (row_bytes(*this) < uint64_t{width} * layout.stride()) {
    throw InvalidArgument(fmt::format("row_step {} is less than width {} times point_step {}",
                                      row_step, width, layout.stride()));
  }
  uint64_t expected = 0;
  if (__builtin_mul_overflow(row_bytes(*this), uint64_t{height}, &expected) || expected != bytes) {
    throw InvalidArgument(
        fmt::format("the cloud's data is {} bytes, but width {}, point_step {} and height {} make "
                    "{} rows of {} "
                    "bytes",
                    bytes, width, layout.stride(), height, height, row_bytes(*this)));
  }
}

Cloud upload_cloud(Executor& executor, const CloudShape& shape, std::span<const std::byte> bytes) {
  shape.check(bytes.size());
  Cloud cloud{shape.layout, executor.upload(bytes), Count(shape.points()), shape.origin};
  cloud.time = {shape.stamp, shape.point_time ? shape.point_time : known_point_time(shape.layout)};
  if (shape.layout.has_float64_axes()) {
    cloud.anchor = find_anchor(shape, cloud.with(bytes.data(), cloud.size).rows());
  }
  if (bytes.size() != cloud.capacity_bytes()) {
    auto* packed = executor.allocate<std::byte>(cloud.capacity_bytes());
    for_each(
        executor, cloud.size,
        DropRowPadding{cloud.data, packed, shape.width, shape.layout.stride(), shape.row_step});
    cloud.data = packed;
  }
  return cloud;
}

}  // namespace pointserve::gpu
