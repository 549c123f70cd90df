#include "common/io/conventions.hpp"

#include <algorithm>

#include "common/io/cloud.hpp"
#include "common/io/scalar.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

using Triple = std::array<std::string_view, 3>;

constexpr Triple kPcdNormal{"normal_x", "normal_y", "normal_z"};
constexpr Triple kPlyNormal{"nx", "ny", "nz"};
constexpr std::array kNormals{kPcdNormal, kPlyNormal, Triple{"NormalX", "NormalY", "NormalZ"}};
constexpr Triple kChannels{"red", "green", "blue"};
constexpr Triple kShortChannels{"r", "g", "b"};  // as CloudCompare saves them

auto find(Columns& columns, std::string_view name) {
  return std::ranges::find_if(columns, [&](const Column& column) { return column.is(name); });
}

size_t present(Columns& columns, const Triple& names) {
  return std::ranges::count_if(names,
                               [&](auto name) { return find(columns, name) != columns.end(); });
}

void rename_all(Columns& columns, const Triple& from, const Triple& to) {
  if (present(columns, from) < 3 || present(columns, to) > 0) return;
  for (size_t i = 0; i < 3; ++i) find(columns, from[i])->name = to[i];
}

void use_plain_names(Columns& columns, const Triple& normal) {
  for (Column& column : columns) {
    column.name = column.is_axis() ? lower_case(column.name) : one_word(column.name);
  }
  for (const Triple& other : kNormals) rename_all(columns, other, normal);
  rename_all(columns, kShortChannels, kChannels);
}

bool is_packed_colour(const Column& column) {
  return (column.is("rgb") || column.is("rgba")) && column.count == 1 &&
         scalar_size(column.type) == 4;
}

// Returns the index of the first of the four bytes that are to be one field: blue, green, red, and
// alpha or a zero.
std::optional<size_t> gather_channels(Columns& columns) {
  const auto is_byte = [&](std::string_view name) {
    const auto found = find(columns, name);
    return found != columns.end() && found->type == v1::SCALAR_TYPE_UINT8 && found->count == 1;
  };
  if (!std::ranges::all_of(kChannels, is_byte) || find(columns, "rgb") != columns.end() ||
      find(columns, "rgba") != columns.end()) {
    return std::nullopt;
  }
  size_t first = columns.size();
  const auto take = [&](std::string_view name) {
    const auto found = find(columns, name);
    first = std::min<size_t>(first, found - columns.begin());
    Column column = *found;
    columns.erase(found);
    return column;
  };
  const Columns bytes{take("blue"), take("green"), take("red"),
                      is_byte("alpha") ? take("alpha") : Column{.type = v1::SCALAR_TYPE_UINT8}};
  columns.insert(columns.begin() + first, bytes.begin(), bytes.end());
  return first;
}

// The fourth byte of `rgb` is padding, unless it varies.
bool has_alpha(const v1::PointCloud& cloud, const Column& colour) {
  if (colour.is("rgba")) return true;
  const CloudView view(cloud);
  for (size_t i = 1; i < view.size(); ++i) {
    if (view.point(i)[colour.offset + 3] != view.point(0)[colour.offset + 3]) return true;
  }
  return false;
}

void split_channels(const v1::PointCloud& cloud, Columns& columns) {
  const auto colour = std::ranges::find_if(columns, is_packed_colour);
  if (colour == columns.end() || present(columns, kChannels) > 0 ||
      find(columns, "alpha") != columns.end()) {
    return;
  }
  Columns bytes;
  for (uint32_t i = 0; i < 3; ++i) {
    bytes.push_back({std::string(kChannels[i]), colour->offset + 2 - i, v1::SCALAR_TYPE_UINT8});
  }
  if (has_alpha(cloud, *colour))
    bytes.push_back({"alpha", colour->offset + 3, v1::SCALAR_TYPE_UINT8});
  columns.insert(columns.erase(colour), bytes.begin(), bytes.end());
}

// PLY has no 64-bit integers.
void store_as_float64(const v1::PointCloud& cloud, Column& column) {
  constexpr int64_t kLargestExact = int64_t{1} << 53;
  const CloudView view(cloud);
  const int64_t least = column.type == v1::SCALAR_TYPE_INT64 ? -kLargestExact : 0;
  for (size_t i = 0; i < view.size(); ++i) {
    const auto value = load<int64_t>(view.point(i) + column.offset);
    if (value < least || value > kLargestExact) {
      fail(
          "PLY cannot hold the 64-bit integers of field {}; write .pcd, .npy or .csv, or leave it "
          "out with --fields",
          quote(column.name));
    }
  }
  column.type = v1::SCALAR_TYPE_FLOAT64;
}

}  // namespace

v1::PointCloud pack_for_pcd(const v1::PointCloud& cloud, const Names& fields) {
  Columns columns = columns_of(cloud, fields);
  use_plain_names(columns, kPcdNormal);
  const std::optional<size_t> colour = gather_channels(columns);
  v1::PointCloud packed = pack(cloud, columns);
  if (colour) {
    const bool alpha = columns[*colour + 3].is("alpha");
    packed.mutable_fields()->DeleteSubrange(*colour + 1, 3);
    packed.mutable_fields(*colour)->set_name(alpha ? "rgba" : "rgb");
    packed.mutable_fields(*colour)->set_type(alpha ? v1::SCALAR_TYPE_UINT32
                                                   : v1::SCALAR_TYPE_FLOAT32);
  }
  return packed;
}

v1::PointCloud pack_for_ply(const v1::PointCloud& cloud, const Names& fields) {
  Columns columns = one_value_each(columns_of(cloud, fields));
  use_plain_names(columns, kPlyNormal);
  split_channels(cloud, columns);
  for (Column& column : columns) {
    if (scalar_kind(column.type) != 'F' && scalar_size(column.type) == 8) {
      store_as_float64(cloud, column);
    }
  }
  return pack(cloud, columns);
}

bool is_normal(const Column& column) {
  const auto is_it = [&](std::string_view name) { return column.is(name); };
  return std::ranges::any_of(
      kNormals, [&](const Triple& names) { return std::ranges::any_of(names, is_it); });
}

std::string one_word(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return c <= ' '; }, '_');
  return name.empty() || name == kSkipped ? "unnamed" : name;
}

void store_colours_as_integers(v1::PointCloud& cloud) {
  for (v1::PointField& field : *cloud.mutable_fields()) {
    const std::string name = lower_case(field.name());
    if ((name == "rgb" || name == "rgba") && field.type() == v1::SCALAR_TYPE_FLOAT32) {
      field.set_type(v1::SCALAR_TYPE_UINT32);
    }
  }
}

}  // namespace pointserve::io
