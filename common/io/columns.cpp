#include "common/io/columns.hpp"

#include <algorithm>
#include <bit>

#include "common/half.hpp"
#include "common/io/bulk.hpp"
#include "common/io/cloud.hpp"
#include "common/io/scalar.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

// Consecutive points of the source, and where one column of them goes.
struct Run {
  const char* from;
  size_t from_step;
  char* to;
  size_t to_step;
  size_t points;
};

template <typename From, typename Convert>
void convert(Run run, uint32_t count, Convert converted) {
  using To = decltype(converted(From{}));
  for (size_t k = 0; k < count; ++k, run.from += sizeof(From), run.to += sizeof(To)) {
    for (size_t i = 0; i < run.points; ++i) {
      store(converted(load<From>(run.from + i * run.from_step)), run.to + i * run.to_step);
    }
  }
}

template <typename To>
void convert_to_float(const Run& run, const Column& column) {
  const auto scaled = [scale = column.scale, shift = column.shift](auto value) {
    return static_cast<To>(static_cast<double>(value) * scale + shift);
  };
  if (column.source_type == v1::SCALAR_TYPE_FLOAT16) {
    convert<uint16_t>(run, column.count, [&](uint16_t bits) { return scaled(from_half(bits)); });
  } else {
    visit_scalar(column.source_type,
                 [&]<typename From>(From) { convert<From>(run, column.count, scaled); });
  }
}

void fill(const Run& run, const Column& column) {
  if (column.source_type == v1::SCALAR_TYPE_UNSPECIFIED) return;
  if (column.mask != 0) {
    convert<uint8_t>(run, 1, [mask = column.mask, low = std::countr_zero(column.mask)](int bits) {
      return static_cast<uint8_t>((bits & mask) >> low);
    });
  } else if (column.type == column.source_type && column.scale == 1 && column.shift == 0) {
    copy_strided(run.from, run.from_step, run.to, run.to_step,
                 scalar_size(column.type) * column.count, run.points);
  } else if (column.type == v1::SCALAR_TYPE_FLOAT32) {
    convert_to_float<float>(run, column);
  } else {
    convert_to_float<double>(run, column);
  }
}

}  // namespace

bool Column::is(std::string_view other) const {
  return name.size() == other.size() && lower_case(name) == lower_case(other);
}

Columns columns_of(const v1::PointCloud& cloud, const Names& names) {
  const auto xyz = CloudView(cloud).position_fields();
  const Position origin{cloud.origin().x(), cloud.origin().y(), cloud.origin().z()};

  Columns columns;
  const auto add = [&](const v1::PointField& field) {
    Column column{field.name(), field.offset(), field.type(), value_count(field)};
    const size_t axis = std::ranges::find(xyz, &field) - xyz.begin();
    if (axis < xyz.size() && origin != Position{}) {
      column.type = v1::SCALAR_TYPE_FLOAT64;
      column.shift = origin[axis];
    }
    columns.push_back(column);
  };
  if (names.empty()) std::ranges::for_each(cloud.fields(), add);
  for (const std::string& name : names) {
    if (std::ranges::any_of(columns, [&](const Column& column) { return column.is(name); })) {
      fail("--fields names {} twice", quote(name));
    }
    add(find_field(cloud, name));
  }
  if (std::ranges::count_if(columns, &Column::is_axis) < 3)
    fail("--fields must include x, y and z");
  return columns;
}

v1::PointCloud pack(const v1::PointCloud& cloud, const Columns& columns) {
  const CloudView view(cloud);
  v1::PointCloud packed;
  packed.set_width(cloud.width());
  packed.set_height(std::max(cloud.height(), 1U));
  for (const Column& column : columns) append_field(packed, column.name, column.type, column.count);

  const size_t step = packed.point_step();
  std::string data = allocate(view.size() * step);
  const size_t run_limit = cloud.row_step() == 0 ? view.size() : cloud.width();
  parallel_ranges(view.size(), step, [&](size_t first, size_t count) {
    for (size_t at = first, points = 0; at < first + count; at += points) {
      points = std::min(first + count - at, run_limit - at % run_limit);
      for (int i = 0; i < packed.fields_size(); ++i) {
        fill({view.point(at) + columns[i].offset, cloud.point_step(),
              &data[at * step + packed.fields(i).offset()], step, points},
             columns[i]);
      }
    }
  });
  packed.mutable_buffer()->set_data(std::move(data));
  return packed;
}

Columns one_value_each(const Columns& columns) {
  constexpr size_t kMostColumns = 1 << 16;
  Columns singles;
  for (const Column& column : columns) {
    if (singles.size() + column.count > kMostColumns) {
      fail("a point has more than {} values; write .pcd or .npy", kMostColumns);
    }
    for (uint32_t k = 0; k < column.count; ++k) {
      Column& single = singles.emplace_back(column);
      if (column.count == 1) continue;
      if (k > 0 || !column.is_axis()) single.name += fmt::format("_{}", k);
      single.offset += k * scalar_size(column.source_type);
      single.count = 1;
    }
  }
  return singles;
}

void widen_to_api_types(v1::PointCloud& cloud) {
  const auto xyz = CloudView(cloud).position_fields();
  const bool narrow = std::ranges::all_of(xyz, [](const v1::PointField* field) {
    return field->type() == v1::SCALAR_TYPE_FLOAT32 || field_bytes(*field) <= 2;
  });
  Columns columns = columns_of(cloud);
  for (Column& column : columns) {
    if (column.is_axis()) column.type = narrow ? v1::SCALAR_TYPE_FLOAT32 : v1::SCALAR_TYPE_FLOAT64;
    if (column.type == v1::SCALAR_TYPE_FLOAT16) column.type = v1::SCALAR_TYPE_FLOAT32;
  }
  if (std::ranges::equal(columns, columns, {}, &Column::type, &Column::source_type)) return;
  v1::PointCloud widened = pack(cloud, columns);
  widened.mutable_frame_id()->swap(*cloud.mutable_frame_id());
  if (cloud.has_stamp()) *widened.mutable_stamp() = cloud.stamp();
  cloud = std::move(widened);
}

Columns axes_first(Columns columns) {
  for (const char* axis : {"z", "y", "x"}) {
    const auto found = std::ranges::find_if(columns, [&](const Column& c) { return c.is(axis); });
    std::rotate(columns.begin(), found, found + 1);
  }
  return columns;
}

void set_size(v1::PointCloud& cloud, uint64_t width, uint64_t height) {
  if (std::max(width, height) > UINT32_MAX) {
    fail("a cloud holds at most {} points; split the file", UINT32_MAX);
  }
  cloud.set_width(height == 0 ? 0 : width);
  cloud.set_height(std::max<uint64_t>(height, 1));
}

void swap_bytes(v1::PointCloud& cloud, const v1::PointField& field) {
  const size_t size = scalar_size(field.type());
  const size_t bytes = field_bytes(field);
  const size_t step = cloud.point_step();
  std::string& data = *cloud.mutable_buffer()->mutable_data();
  parallel_ranges(point_count(cloud), step, [&](size_t first, size_t count) {
    for (size_t i = first; i < first + count; ++i) {
      char* values = &data[i * step + field.offset()];
      for (size_t at = 0; at < bytes; at += size) std::reverse(values + at, values + at + size);
    }
  });
}

Names usual_names(size_t columns) {
  Names names{"x", "y", "z"};
  if (columns == 4 || columns == 5) names.emplace_back("intensity");
  while (names.size() < columns) names.push_back(fmt::format("column_{}", names.size() + 1));
  return names;
}

void drop_skipped_fields(v1::PointCloud& cloud) {
  auto& fields = *cloud.mutable_fields();
  const auto is_skipped = [](const v1::PointField& field) { return field.name() == kSkipped; };
  fields.erase(std::remove_if(fields.begin(), fields.end(), is_skipped), fields.end());
}

}  // namespace pointserve::io
