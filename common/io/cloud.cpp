#include "common/io/cloud.hpp"

#include <algorithm>
#include <cmath>

#include "common/io/scalar.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {

size_t point_count(const v1::PointCloud& cloud) {
  return size_t{cloud.width()} * std::max(cloud.height(), 1U);
}

uint32_t value_count(const v1::PointField& field) {
  return std::max(field.count(), 1U);
}

size_t field_bytes(const v1::PointField& field) {
  return scalar_size(field.type()) * value_count(field);
}

void append_field(v1::PointCloud& cloud, std::string_view name, v1::ScalarType type,
                  uint64_t count) {
  if (count > (UINT32_MAX - cloud.point_step()) / scalar_size(type)) {
    fail("field {} makes a point longer than 4 GiB", quote(name));
  }
  v1::PointField& field = *cloud.add_fields();
  field.set_name(std::string(name));
  field.set_offset(cloud.point_step());
  field.set_type(type);
  field.set_count(count);
  cloud.set_point_step(cloud.point_step() + field_bytes(field));
}

const v1::PointField& find_field(const v1::PointCloud& cloud, std::string_view name) {
  std::string present;
  for (const v1::PointField& field : cloud.fields()) {
    if (lower_case(field.name()) == lower_case(name)) return field;
    present += " " + field.name();
  }
  fail("the cloud has no field {}; it has:{}", quote(name), present);
}

void drop_time_without_field(v1::PointCloud& cloud) {
  const std::string name = lower_case(cloud.time().field());
  const auto is_time = [&](const v1::PointField& field) {
    return lower_case(field.name()) == name;
  };
  if (std::ranges::none_of(cloud.fields(), is_time)) cloud.clear_time();
}

void require_room(size_t bytes, size_t points, size_t point_bytes) {
  if (points != 0 && bytes / points < point_bytes) {
    fail("the header promises {} points, more than the rest can hold; the file may be cut short",
         points);
  }
}

std::string take_points(std::string file, size_t body_bytes, const v1::PointCloud& layout) {
  require_room(body_bytes, point_count(layout), layout.point_step());
  file.erase(0, file.size() - body_bytes);
  file.resize(point_count(layout) * layout.point_step());
  return file;
}

CloudView::CloudView(const v1::PointCloud& cloud)
    : cloud_(cloud),
      size_(point_count(cloud)),
      xyz_{&find_field(cloud, "x"), &find_field(cloud, "y"), &find_field(cloud, "z")} {
  for (const v1::PointField& field : cloud.fields()) {
    if (field.offset() + field_bytes(field) > cloud.point_step()) {
      fail("field {} ends after the point does", quote(field.name()));
    }
  }
  const size_t packed_row = size_t{cloud.width()} * cloud.point_step();
  const size_t row = cloud.row_step() != 0 ? cloud.row_step() : packed_row;
  const size_t bytes = cloud.buffer().data().size();
  if (row < packed_row || row > bytes / std::max(cloud.height(), 1U)) {
    fail("the cloud's {} bytes do not hold its {} points", bytes, size_);
  }
  row_padding_ = row - packed_row;
}

const char* CloudView::point(size_t index) const {
  const size_t padding = row_padding_ == 0 ? 0 : index / cloud_.width() * row_padding_;
  return cloud_.buffer().data().data() + index * cloud_.point_step() + padding;
}

double CloudView::value(size_t index, const v1::PointField& field) const {
  return load_as_double(field.type(), point(index) + field.offset());
}

Position CloudView::position(size_t index) const {
  const v1::Vector3& origin = cloud_.origin();
  return {origin.x() + value(index, *xyz_[0]), origin.y() + value(index, *xyz_[1]),
          origin.z() + value(index, *xyz_[2])};
}

Extent measure(const v1::PointCloud& cloud) {
  const CloudView view(cloud);
  Extent extent;
  for (size_t i = 0; i < view.size(); ++i) {
    const Position p = view.position(i);
    if (!std::ranges::all_of(p, [](double value) { return std::isfinite(value); })) continue;
    if (extent.finite++ == 0) extent.min = extent.max = p;
    for (size_t axis = 0; axis < 3; ++axis) {
      extent.min[axis] = std::min(extent.min[axis], p[axis]);
      extent.max[axis] = std::max(extent.max[axis], p[axis]);
    }
  }
  return extent;
}

}  // namespace pointserve::io
