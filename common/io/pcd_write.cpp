#include <fmt/format.h>
#include <fmt/ranges.h>
#include <lzf.h>

#include "common/io/bulk.hpp"
#include "common/io/cloud.hpp"
#include "common/io/conventions.hpp"
#include "common/io/deskew_mark.hpp"
#include "common/io/pcd.hpp"
#include "common/io/scalar.hpp"
#include "common/io/text_rows.hpp"

namespace pointserve::io {
namespace {

std::string header(const v1::PointCloud& cloud, const std::string& mark, const Viewpoint& viewpoint,
                   const char* encoding) {
  std::string names, sizes, kinds, counts;
  for (const v1::PointField& field : cloud.fields()) {
    names += " " + field.name();
    sizes += fmt::format(" {}", scalar_size(field.type()));
    kinds += fmt::format(" {}", scalar_kind(field.type()));
    counts += fmt::format(" {}", field.count());
  }
  return fmt::format(
      "# .PCD v0.7 - Point Cloud Data file format\n{}VERSION 0.7\nFIELDS{}\nSIZE{}\nTYPE{}\n"
      "COUNT{}\nWIDTH {}\nHEIGHT {}\nVIEWPOINT {}\nPOINTS {}\nDATA {}\n",
      mark, names, sizes, kinds, counts, cloud.width(), cloud.height(), fmt::join(viewpoint, " "),
      point_count(cloud), encoding);
}

std::string compress(const v1::PointCloud& cloud) {
  const std::string& data = cloud.buffer().data();
  const size_t worst_case = data.size() + data.size() / 16 + 64;
  if (worst_case > UINT32_MAX) fail("the cloud is too large for a compressed PCD; write it binary");

  const size_t points = point_count(cloud);
  std::string columns = allocate(data.size());
  for (const v1::PointField& field : cloud.fields()) {
    if (points == 0) break;
    const size_t bytes = field_bytes(field);
    copy_strided(&data[field.offset()], cloud.point_step(), &columns[points * field.offset()],
                 bytes, bytes, points);
  }
  std::string block = allocate(8 + worst_case);
  const uint32_t size = lzf_compress(columns.data(), columns.size(), &block[8], worst_case);
  store(size, &block[0]);
  store(static_cast<uint32_t>(columns.size()), &block[4]);
  block.resize(8 + size);
  return block;
}

}  // namespace

std::string serialize_pcd(const v1::PointCloud& cloud, const WriteOptions& options) {
  v1::PointCloud packed = pack_for_pcd(cloud, options.fields);
  const std::string mark = deskew_mark(cloud, options.fields, "#");
  if (options.encoding == Encoding::kAscii) {
    store_colours_as_integers(packed);
    return header(packed, mark, options.viewpoint, "ascii") + format_rows(packed, ' ');
  }
  if (options.encoding == Encoding::kCompressed) {
    return header(packed, mark, options.viewpoint, "binary_compressed") + compress(packed);
  }
  return header(packed, mark, options.viewpoint, "binary") + packed.buffer().data();
}

}  // namespace pointserve::io
