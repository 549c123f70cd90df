#include "common/io/bin.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "common/io/cloud.hpp"
#include "common/io/columns.hpp"
#include "common/io/error.hpp"
#include "common/io/float32.hpp"

namespace pointserve::io {
namespace {

constexpr size_t kMostUsualColumns = 8;
constexpr double kBeyondAnyScan = 1e12;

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

// The sum of the differences between values that lie `stride` apart. It is least for those of one
// column, and NaN if a value is.
double roughness(std::span<const float> values, size_t stride) {
  double sum = 0;
  for (size_t i = 0; i + kMostUsualColumns < values.size(); ++i) {
    sum += std::abs(static_cast<double>(values[i + stride]) - values[i]);
  }
  return sum;
}

// The low half of a float64 reads as a float32 of any size, and the high half as a small one.
bool are_halves_of_float64(std::span<const float> values) {
  std::array<size_t, 2> huge{};
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i]) > kBeyondAnyScan) ++huge[i % 2];
  }
  return huge[0] > values.size() / 20 && huge[1] == 0;
}

}  // namespace

Names kitti_columns() {
  return {"x", "y", "z", "intensity"};
}

Names nuscenes_columns() {
  return {"x", "y", "z", "intensity", "ring"};
}

void require_layout(std::string_view file, size_t columns) {
  constexpr size_t kSampled = 4096;
  const size_t floats = file.size() / sizeof(float);
  if (floats < kSampled) return;
  std::array<float, kSampled> middle;
  std::memcpy(middle.data(), &file[(floats - kSampled) / 4 * sizeof(double)], sizeof(middle));
  if (are_halves_of_float64(middle)) {
    fail(
        "it seems to hold float64, and a .bin holds float32; save it as that, or as .npy. If it is "
        "right, give --columns {}",
        columns);
  }
  const double as_named = roughness(middle, columns);
  for (size_t other = 3; other <= kMostUsualColumns; ++other) {
    if (floats % other != 0 || other % columns == 0) continue;
    if (2 * roughness(middle, other) < as_named) {
      fail(
          "it seems to have {} floats a point, and its name stands for {}; say how many with "
          "--columns",
          other, columns);
    }
  }
}

CloudFile parse_bin(std::string file, const Names& columns) {
  CloudFile result;
  v1::PointCloud& cloud = result.cloud;
  for (const std::string& name : columns) append_field(cloud, name, v1::SCALAR_TYPE_FLOAT32);
  if (file.size() % cloud.point_step() != 0) {
    std::vector<size_t> fitting;
    for (size_t count = 3; count <= kMostUsualColumns; ++count) {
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
  for (Column& column : columns) round_to_float32(view, column, warnings);
  return std::move(*pack(cloud, columns).mutable_buffer()->mutable_data());
}

}  // namespace pointserve::io
