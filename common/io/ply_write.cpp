#include <algorithm>

#include "common/io/cloud.hpp"
#include "common/io/conventions.hpp"
#include "common/io/deskew_mark.hpp"
#include "common/io/ply.hpp"
#include "common/io/ply_types.hpp"
#include "common/io/text_rows.hpp"

namespace pointserve::io {

std::string serialize_ply(const v1::PointCloud& cloud, const WriteOptions& options) {
  const v1::PointCloud packed = pack_for_ply(cloud, options.fields);
  const bool ascii = options.encoding == Encoding::kAscii;
  std::string header = fmt::format(
      "ply\nformat {} 1.0\n{}element vertex {}\n", ascii ? "ascii" : "binary_little_endian",
      deskew_mark(cloud, options.fields, "comment"), point_count(packed));
  for (const v1::PointField& field : packed.fields()) {
    const auto type =
        std::ranges::find(kPlyTypes, field.type(), [](const auto& entry) { return entry.second; });
    if (type == kPlyTypes.end()) fail("PLY has no type for field {}", quote(field.name()));
    header += fmt::format("property {} {}\n", type->first, field.name());
  }
  header += "end_header\n";
  return ascii ? header + format_rows(packed, ' ') : header + packed.buffer().data();
}

}  // namespace pointserve::io
