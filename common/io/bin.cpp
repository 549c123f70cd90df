#include "common/io/bin.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "common/io/cloud.hpp"
#include "common/io/columns.hpp"
#include "common/io/scalar.hpp"

namespace pointserve::io {
namespace {

constexpr double kLargestCoordinateError = 1e-3;

std::string list_of(const Columns& columns) {
  std::string list;
  for (const Column& column : columns) list += (list.empty() ? "" : ",") + column.name;
  return list;
}

Columns in_usual_order(Columns columns, const Names& usual, Warnings& warnings) {
  const std::string all = list_of(axes_first(columns));
  Columns ordered;
  for (const std::string& name : usual) {
    const auto found = std::ranges::find_if(columns, [&](const Column& c) { return c.is(name); });
    if (found != columns.end()) {
      ordered.push_back(*found);
      columns.erase(found);
    } else {
      ordered.push_back({name});
      warnings.push_back(fmt::format("the cloud has no {}, so that column is 0", name));
    }
  }
  if (!columns.empty()) {
    std::erase_if(ordered, [](const Column& c) { return c.type == v1::SCALAR_TYPE_UNSPECIFIED; });
    fail(
        "such a file holds {}, so {} would be lost; give --fields {} to leave that out, or "
        "--fields "
        "{} for a file with more columns",
        fmt::join(usual, ","), list_of(columns), list_of(ordered), all);
  }
  return ordered;
}

void check_rounding(const CloudView& view, const Column& column, Warnings& warnings) {
  const bool is_float32 = column.type == v1::SCALAR_TYPE_FLOAT32;
  if (column.type == v1::SCALAR_TYPE_UNSPECIFIED || is_float32) return;
  double largest = 0;
  for (size_t i = 0; i < view.size(); ++i) {
    const double value =
        load_as_double(column.source_type, view.point(i) + column.offset) + column.shift;
    largest = std::max(largest, std::abs(static_cast<float>(value) - value));
  }
  if (column.is_axis() && largest > kLargestCoordinateError) {
    fail(
        "it holds float32, which would move {} by up to {:.2g}; write .pcd, .ply, .npy or .csv, or "
        "transform the cloud to near zero",
        column.name, largest);
  }
  if (largest > 0) {
    warnings.push_back(
        fmt::format("it holds float32, so {} is off by up to {:.2g}", column.name, largest));
  }
}

}  // namespace

Names kitti_columns() {
  return {"x", "y", "z", "intensity"};
}

Names nuscenes_columns() {
  return {"x", "y", "z", "intensity", "ring"};
}

CloudFile parse_bin(std::string file, const Names& columns) {
  CloudFile result;
  v1::PointCloud& cloud = result.cloud;
  for (const std::string& name : columns) append_field(cloud, name, v1::SCALAR_TYPE_FLOAT32);
  if (file.size() % cloud.point_step() != 0) {
    std::vector<size_t> fitting;
    for (size_t count = 3; count <= 8; ++count) {
      if (file.size() % (count * sizeof(float)) == 0) fitting.push_back(count);
    }
    fail(
        "{} bytes is not a whole number of {}-byte points; the file is cut short, or has other "
        "than "
        "{} floats a point: say how many with --columns{}",
        file.size(), cloud.point_step(), columns.size(),
        fitting.empty() ? "" : fmt::format(" ({} would fit)", fmt::join(fitting, " or ")));
  }
  set_size(cloud, file.size() / cloud.point_step());
  cloud.mutable_buffer()->set_data(std::move(file));
  drop_skipped_fields(cloud);
  return result;
}

std::string serialize_bin(const v1::PointCloud& cloud, const WriteOptions& options,
                          const Names& usual, Warnings& warnings) {
  Columns columns = one_value_each(columns_of(cloud, options.fields));
  const auto is_usual = [&](const Column& column) {
    return std::ranges::any_of(usual, [&](const std::string& name) { return column.is(name); });
  };
  if (options.fields.empty() || std::ranges::all_of(columns, is_usual)) {
    columns = in_usual_order(columns, usual, warnings);
  } else {
    warnings.push_back("its name does not tell its columns; read it with --columns " +
                       list_of(columns));
  }
  const CloudView view(cloud);
  for (Column& column : columns) {
    check_rounding(view, column, warnings);
    column.type = v1::SCALAR_TYPE_FLOAT32;
  }
  return std::move(*pack(cloud, columns).mutable_buffer()->mutable_data());
}

}  // namespace pointserve::io
