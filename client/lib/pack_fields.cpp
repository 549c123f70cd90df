#include "client/lib/pack_fields.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "client/lib/error.hpp"
#include "common/io/cloud.hpp"
#include "common/io/error.hpp"

namespace pointserve::client {
namespace {

// Bytes of a point that are kept, and lie side by side.
struct Run {
  std::size_t offset;
  std::size_t size;
};

std::size_t row_count(const v1::PointCloud& cloud) {
  return std::max(cloud.height(), 1U);
}

// The distance between rows, once it is certain that all of them lie within `size` bytes.
std::size_t checked_row_step(const v1::PointCloud& cloud, std::size_t size) {
  const std::size_t row_bytes = std::size_t{cloud.width()} * cloud.point_step();
  const std::size_t row_step = cloud.row_step() != 0 ? cloud.row_step() : row_bytes;
  if (row_step < row_bytes || size % row_count(cloud) != 0 || size / row_count(cloud) != row_step) {
    io::fail("the cloud's width, height, point_step and row_step disagree with its {} bytes", size);
  }
  return row_step;
}

// Adds the fields that are kept to `packed`, and says where their bytes come from.
std::vector<Run> select_fields(const v1::PointCloud& cloud, const std::vector<std::string>& names,
                               v1::PointCloud& packed) {
  std::set<const v1::PointField*> kept;
  for (const char* name : {"x", "y", "z"}) kept.insert(&io::find_field(cloud, name));
  for (const std::string& name : names) kept.insert(&io::find_field(cloud, name));

  std::vector<Run> runs;
  for (const v1::PointField& field : cloud.fields()) {
    if (!kept.contains(&field)) continue;
    const Run run{field.offset(), io::field_bytes(field)};
    if (run.offset + run.size > cloud.point_step()) {
      io::fail("field {} ends past the point_step of {}", field.name(), cloud.point_step());
    }
    io::append_field(packed, field.name(), field.type(), io::value_count(field));
    if (!runs.empty() && runs.back().offset + runs.back().size == run.offset) {
      runs.back().size += run.size;
    } else {
      runs.push_back(run);
    }
  }
  return runs;
}

void copy_runs(const v1::PointCloud& cloud, Bytes points, std::size_t row_step,
               const std::vector<Run>& runs, std::byte* next) {
  for (std::size_t row = 0; row < points.size(); row += row_step) {
    const std::byte* point = points.data() + row;
    for (std::size_t column = 0; column < cloud.width(); ++column, point += cloud.point_step()) {
      for (const Run& run : runs) {
        std::memcpy(next, point + run.offset, run.size);
        next += run.size;
      }
    }
  }
}

}  // namespace

void pack_fields(v1::PointCloud& cloud, Attachments& attachments,
                 const std::vector<std::string>& names) try {
  wire::Rope source = bytes_of(cloud.buffer(), attachments);
  const std::size_t row_step = checked_row_step(cloud, source.size());

  v1::PointCloud packed;
  const std::vector<Run> runs = select_fields(cloud, names, packed);
  const std::size_t size = row_count(cloud) * cloud.width() * packed.point_step();
  const std::shared_ptr<std::byte[]> points = std::make_unique_for_overwrite<std::byte[]>(size);
  copy_runs(cloud, source.join(), row_step, runs, points.get());

  cloud.mutable_fields()->Swap(packed.mutable_fields());
  cloud.set_point_step(packed.point_step());
  cloud.clear_row_step();
  io::drop_time_without_field(cloud);
  attach(*cloud.mutable_buffer(), {points.get(), size}, attachments, points);
} catch (const std::runtime_error& error) {
  throw Error(Code::kInvalidArgument, error.what());
}

}  // namespace pointserve::client
