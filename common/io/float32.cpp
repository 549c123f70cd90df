#include "common/io/float32.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/io/conventions.hpp"
#include "common/io/scalar.hpp"

namespace pointserve::io {
namespace {

constexpr double kLargestCoordinateError = 1e-3;

double largest_rounding(const CloudView& view, const Column& column) {
  double largest = 0;
  for (size_t i = 0; i < view.size(); ++i) {
    const double value =
        load_as_double(column.source_type, view.point(i) + column.offset) + column.shift;
    largest = std::max(largest, std::abs(static_cast<float>(value) - value));
  }
  return largest;
}

}  // namespace

bool could_be_float32(const v1::PointCloud& cloud) {
  const CloudView view(cloud);
  return std::ranges::all_of(columns_of(cloud, {"x", "y", "z"}), [&](const Column& axis) {
    return axis.type == v1::SCALAR_TYPE_FLOAT64 &&
           largest_rounding(view, axis) <= kLargestCoordinateError;
  });
}

void round_to_float32(const CloudView& view, Column& column, Warnings& warnings) {
  const v1::ScalarType type = std::exchange(column.type, v1::SCALAR_TYPE_FLOAT32);
  if (type == v1::SCALAR_TYPE_UNSPECIFIED || type == v1::SCALAR_TYPE_FLOAT32) return;
  const double largest = largest_rounding(view, column);
  if (column.is_axis() && largest > kLargestCoordinateError) {
    fail(
        "float32 would move {} by up to {:.2g}; keep float64 in a .pcd, .ply, .npy or .csv, or "
        "transform the cloud to near zero",
        column.name, largest);
  }
  if (largest > 0) {
    warnings.push_back(fmt::format("as float32, {} is off by up to {:.2g}", column.name, largest));
  }
}

v1::PointCloud with_float32_geometry(const v1::PointCloud& cloud, Warnings& warnings) {
  const CloudView view(cloud);
  Columns columns = columns_of(cloud);
  for (Column& column : columns) {
    if (column.is_axis() || is_normal(column)) round_to_float32(view, column, warnings);
  }
  v1::PointCloud rounded = pack(cloud, columns);
  if (cloud.has_time()) *rounded.mutable_time() = cloud.time();
  return rounded;
}

}  // namespace pointserve::io
