#include <fmt/compile.h>
#include <lzf.h>

#include <algorithm>

#include "common/io/cloud.hpp"
#include "common/io/pcd.hpp"
#include "common/io/scalar.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

// The cloud as the file holds it: no gaps between fields or rows, and no origin.
v1::PointCloud pack(const v1::PointCloud& cloud) {
  const CloudView view(cloud);
  const v1::Vector3& origin = cloud.origin();
  const bool has_origin = origin.x() != 0 || origin.y() != 0 || origin.z() != 0;
  const auto& xyz = view.position_fields();

  struct Copy {
    size_t from, to, bytes;
  };
  std::vector<Copy> copies;
  std::array<size_t, 3> xyz_offsets{};
  v1::PointCloud packed;
  packed.set_width(cloud.width());
  packed.set_height(std::max(cloud.height(), 1U));
  for (const v1::PointField& field : cloud.fields()) {
    const size_t axis = std::ranges::find(xyz, &field) - xyz.begin();
    if (has_origin && axis < xyz.size()) {
      xyz_offsets[axis] = packed.point_step();
      append_field(packed, field.name(), v1::SCALAR_TYPE_FLOAT64);
    } else {
      copies.push_back({field.offset(), packed.point_step(), field_bytes(field)});
      append_field(packed, field.name(), field.type(), value_count(field));
    }
  }

  std::string& data = *packed.mutable_buffer()->mutable_data();
  data.resize(view.size() * packed.point_step());
  for (size_t i = 0; i < view.size(); ++i) {
    const char* in = view.point(i);
    char* out = &data[i * packed.point_step()];
    for (const Copy& copy : copies) std::memcpy(out + copy.to, in + copy.from, copy.bytes);
    if (!has_origin) continue;
    const Position position = view.position(i);
    for (size_t axis = 0; axis < 3; ++axis) store(position[axis], out + xyz_offsets[axis]);
  }
  return packed;
}

std::string header(const v1::PointCloud& cloud, std::string_view encoding) {
  std::string names, sizes, kinds, counts;
  for (const v1::PointField& field : cloud.fields()) {
    if (field.name().empty() || field.name().find_first_of(" \t\r\n") != std::string::npos) {
      fail("PCD cannot hold the field name {}; use one word", quote(field.name()));
    }
    names += " " + field.name();
    sizes += fmt::format(" {}", scalar_size(field.type()));
    kinds += fmt::format(" {}", scalar_kind(field.type()));
    counts += fmt::format(" {}", field.count());
  }
  return fmt::format(
      "# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7\nFIELDS{}\nSIZE{}\nTYPE{}\n"
      "COUNT{}\nWIDTH {}\nHEIGHT {}\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {}\nDATA {}\n",
      names, sizes, kinds, counts, cloud.width(), cloud.height(), point_count(cloud), encoding);
}

std::string to_ascii(v1::PointCloud cloud) {
  // As PCL does: many opaque colours are NaN when taken as floats, and text would lose them.
  for (v1::PointField& field : *cloud.mutable_fields()) {
    const std::string name = lower_case(field.name());
    if ((name == "rgb" || name == "rgba") && field.type() == v1::SCALAR_TYPE_FLOAT32) {
      field.set_type(v1::SCALAR_TYPE_UINT32);
    }
  }
  std::string file = header(cloud, "ascii");
  const char* in = cloud.buffer().data().data();
  for (size_t i = 0; i < point_count(cloud); ++i) {
    for (const v1::PointField& field : cloud.fields()) {
      visit_scalar(field.type(), [&]<typename T>(T) {
        for (uint32_t k = 0; k < field.count(); ++k, in += sizeof(T)) {
          fmt::format_to(std::back_inserter(file), FMT_COMPILE("{} "), load<T>(in));
        }
      });
    }
    file.back() = '\n';
  }
  return file;
}

std::string to_compressed(const v1::PointCloud& cloud) {
  const std::string& data = cloud.buffer().data();
  const size_t worst_case = data.size() + data.size() / 16 + 64;
  if (worst_case > UINT32_MAX) fail("the cloud is too large for a compressed PCD; write it binary");

  std::string columns;
  columns.reserve(data.size());
  for (const v1::PointField& field : cloud.fields()) {
    const size_t bytes = field_bytes(field);
    for (size_t at = field.offset(); at < data.size(); at += cloud.point_step()) {
      columns.append(data, at, bytes);
    }
  }
  std::string block(8 + worst_case, '\0');
  const uint32_t size = lzf_compress(columns.data(), columns.size(), &block[8], worst_case);
  store(size, &block[0]);
  store(static_cast<uint32_t>(columns.size()), &block[4]);
  return header(cloud, "binary_compressed").append(block, 0, 8 + size);
}

}  // namespace

std::string serialize_pcd(const v1::PointCloud& cloud, Encoding encoding) {
  v1::PointCloud packed = pack(cloud);
  if (encoding == Encoding::kAscii) return to_ascii(std::move(packed));
  if (encoding == Encoding::kCompressed) return to_compressed(packed);
  return header(packed, "binary") + packed.buffer().data();
}

}  // namespace pointserve::io
