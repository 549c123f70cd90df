#include "common/io/las.hpp"

#include <cmath>

#include "common/io/cloud.hpp"
#include "common/io/las_records.hpp"
#include "common/io/scalar.hpp"

namespace pointserve::io {
namespace {

// Offsets in the header.
enum Header : size_t {
  kMajorVersion = 24,
  kMinorVersion = 25,
  kHeaderBytes = 94,
  kPointsStart = 96,
  kRecordCount = 100,
  kPointFormat = 104,
  kPointBytes = 105,
  kLegacyPointCount = 107,
  kScales = 131,
  kOffsets = 155,
  kExtendedRecordsStart = 235,  // from 1.4 on, as are the next two
  kExtendedRecordCount = 243,
  kPointCount = 247,
};

constexpr uint8_t kCompressedBits = 0xC0;

std::string_view slice(std::string_view file, uint64_t start, uint64_t bytes) {
  if (start > file.size() || bytes > file.size() - start) fail("the file is cut short");
  return file.substr(start, bytes);
}

template <typename T>
T at(std::string_view file, uint64_t offset) {
  return load<T>(&slice(file, offset, sizeof(T)).front());
}

// What the variable-length records say.
struct Annotations {
  std::string_view extra_bytes;
  bool has_reference_system = false;

  // The extended ones, after the points, differ only in the type of their length.
  template <typename Length>
  void read(std::string_view file, uint64_t start, uint32_t count) {
    constexpr size_t kHeadBytes = 52 + sizeof(Length);
    constexpr uint16_t kExtraBytesId = 4;
    for (uint32_t i = 0; i < count; ++i) {
      const std::string_view head = slice(file, start, kHeadBytes);
      const std::string_view body = slice(file, start + kHeadBytes, at<Length>(head, 20));
      const std::string_view user = head.substr(2, 16);
      if (user.starts_with("LASF_Spec") && at<uint16_t>(head, 18) == kExtraBytesId) {
        extra_bytes = body;
      }
      has_reference_system |= user.starts_with("LASF_Projection");
      start += kHeadBytes + body.size();
    }
  }
};

void scale_axes(std::string_view file, Columns& columns) {
  for (size_t axis = 0; axis < 3; ++axis) {
    Column& column = columns[axis];
    column.type = v1::SCALAR_TYPE_FLOAT64;
    column.scale = at<double>(file, kScales + 8 * axis);
    column.shift = at<double>(file, kOffsets + 8 * axis);
    if (!std::isnormal(column.scale) || !std::isfinite(column.shift)) {
      fail("{} has scale {} and offset {}", column.name, column.scale, column.shift);
    }
  }
}

}  // namespace

CloudFile parse_las(std::string file) {
  if (!file.starts_with("LASF")) fail("not a LAS file: it does not start with \"LASF\"");
  const auto major = at<uint8_t>(file, kMajorVersion);
  const auto minor = at<uint8_t>(file, kMinorVersion);
  if (major != 1 || minor > 4) fail("it is LAS {}.{}; 1.0 to 1.4 are read", major, minor);
  const auto format = at<uint8_t>(file, kPointFormat);
  if ((format & kCompressedBits) != 0) {
    fail("it is compressed, as LAZ; `python -m pointserve convert` reads that");
  }

  Annotations annotations;
  annotations.read<uint16_t>(file, at<uint16_t>(file, kHeaderBytes),
                             at<uint32_t>(file, kRecordCount));
  uint64_t points = at<uint32_t>(file, kLegacyPointCount);
  uint64_t end = file.size();
  if (minor == 4) {
    points = std::max(points, at<uint64_t>(file, kPointCount));
    const auto extended = at<uint32_t>(file, kExtendedRecordCount);
    if (extended > 0) end = at<uint64_t>(file, kExtendedRecordsStart);
    annotations.read<uint64_t>(file, end, extended);
  }

  const auto step = at<uint16_t>(file, kPointBytes);
  Columns columns = las_columns(format, step, annotations.extra_bytes);
  scale_axes(file, columns);

  const auto start = at<uint32_t>(file, kPointsStart);
  const size_t room = slice(file, start, end - start).size();
  require_room(room, points, step);
  if (points == 0 && room >= step) {
    fail("the header counts no points, yet some follow; the program that wrote it did not finish");
  }
  v1::PointCloud records;
  for (size_t axis = 0; axis < 3; ++axis) {
    append_field(records, columns[axis].name, columns[axis].source_type);
  }
  records.set_point_step(step);
  set_size(records, points);

  CloudFile result;
  if (annotations.has_reference_system) result.left_out.emplace_back("the reference system");
  const size_t body_bytes = file.size() - start;
  records.mutable_buffer()->set_data(take_points(std::move(file), body_bytes, records));
  result.cloud = pack(records, columns);
  return result;
}

}  // namespace pointserve::io
