#include "common/io/npy_cloud.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "common/io/cloud.hpp"
#include "common/io/columns.hpp"
#include "common/io/npy_header.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

// Whether it is rather an array of 3 x N, with a column for each point, such as a box's corners.
bool is_transposed(const std::vector<uint64_t>& shape) {
  const bool has_row_for_each_axis = shape.size() == 2 && (shape[0] == 3 || shape[0] == 4);
  return shape.back() > (has_row_for_each_axis ? 7 : 64);
}

// Makes a plain array's last axis its fields.
void name_columns(NpyHeader& header, const Names& columns) {
  const NpyField element = header.fields.front();
  if (!element.type) fail("the array holds {}, which is not a number", quote(element.descr));
  const uint64_t count = header.shape.size() >= 2 ? header.shape.back() : 0;
  if (!columns.empty() && count != columns.size()) {
    fail("the array's shape is ({}), but --columns gives {}", fmt::join(header.shape, ", "),
         columns.size());
  }
  if (columns.empty() && (count < 3 || is_transposed(header.shape))) {
    fail(
        "the array's shape is ({}); a cloud has a row for each point, of x, y, z and a few more "
        "columns. Reshape or transpose it, or if it is right, give their number with --columns",
        fmt::join(header.shape, ", "));
  }
  header.shape.pop_back();
  header.fields.clear();
  for (const std::string& name : columns.empty() ? usual_names(count) : columns) {
    header.fields.emplace_back(element).name = name;
  }
}

bool is_plain(const Columns& columns) {
  const Names usual = usual_names(columns.size());
  const auto fits = [&](const Column& column, const std::string& name) {
    return column.is(name) && column.type == columns[0].type && column.count == 1;
  };
  return columns.size() <= 4 && std::ranges::equal(columns, usual, fits);
}

std::string structured_descr(const Columns& columns) {
  std::set<std::string_view> names;
  std::string descr;
  for (const Column& column : columns) {
    if (column.name.empty() || !names.insert(column.name).second) {
      fail("NumPy needs a name of its own for each field, and {} is not", quote(column.name));
    }
    descr += fmt::format("({:?}, {}{}), ", column.name, npy_descr(column.type),
                         column.count > 1 ? fmt::format(", ({},)", column.count) : "");
  }
  return "[" + descr + "]";
}

}  // namespace

CloudFile parse_npy_cloud(std::string file, const Names& columns) {
  NpyHeader header = take_npy_header(file);
  if (!header.structured) name_columns(header, columns);
  if (header.shape.empty() || header.shape.size() > 2) {
    fail("the points lie along {} axes; a cloud is a list or a grid of them", header.shape.size());
  }

  CloudFile result{.names_its_fields = header.structured};
  v1::PointCloud& cloud = result.cloud;
  set_size(cloud, header.shape.back(), header.shape.size() == 2 ? header.shape.front() : 1);
  std::vector<v1::PointField> big_endian;
  for (const NpyField& field : header.fields) {
    if (field.bytes == 0) continue;
    if (field.type) {
      append_field(cloud, field.name, *field.type, field.count);
      if (field.is_big_endian()) big_endian.push_back(*cloud.fields().rbegin());
    } else {
      append_field(cloud, kSkipped, v1::SCALAR_TYPE_UINT8, field.bytes);
      if (!field.name.empty()) result.left_out.push_back("the field " + quote(field.name));
    }
  }
  cloud.mutable_buffer()->set_data(std::move(file));
  for (const v1::PointField& field : big_endian) swap_bytes(cloud, field);
  drop_skipped_fields(cloud);
  return result;
}

std::string serialize_npy_cloud(const v1::PointCloud& cloud, const WriteOptions& options) {
  const Columns columns = columns_of(cloud, options.fields);
  std::vector<uint64_t> shape{cloud.width()};
  if (cloud.height() > 1) shape.insert(shape.begin(), cloud.height());
  const bool plain = is_plain(columns);
  if (plain) shape.push_back(columns.size());
  return serialize_npy_header(plain ? npy_descr(columns[0].type) : structured_descr(columns),
                              shape) +
         pack(cloud, columns).buffer().data();
}

}  // namespace pointserve::io
