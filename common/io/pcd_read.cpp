#include <algorithm>
#include <cctype>

#include "common/io/bulk.hpp"
#include "common/io/cloud.hpp"
#include "common/io/columns.hpp"
#include "common/io/deskew_mark.hpp"
#include "common/io/lzf.hpp"
#include "common/io/pcd.hpp"
#include "common/io/scalar.hpp"
#include "common/io/text_rows.hpp"

namespace pointserve::io {
namespace {

using Words = std::vector<std::string_view>;

// LZF's longest back-reference turns 3 bytes into 264.
constexpr size_t kMaxLzfRatio = 88;

struct Header {
  Words names, sizes, kinds, counts;
  std::optional<uint32_t> width, height, points;
  Viewpoint viewpoint = kNoViewpoint;
  std::optional<v1::PointTime> time;
  std::string encoding;
};

bool is_padding(const v1::PointField& field) {
  return field.name() == kSkipped;
}

Header read_header(TextReader& text) {
  Header header;
  while (text.next_line_or_comment()) {
    const std::string_view word = text.word();
    const std::string key = lower_case(word);
    if (key.starts_with('#')) {
      read_deskew_mark(text, header.time);
    } else if (key == "fields" || key == "columns") {
      header.names = text.words();
    } else if (key == "size") {
      header.sizes = text.words();
    } else if (key == "type") {
      header.kinds = text.words();
    } else if (key == "count") {
      header.counts = text.words();
    } else if (key == "width") {
      header.width = text.to_count(text.word());
    } else if (key == "height") {
      header.height = text.to_count(text.word());
    } else if (key == "points") {
      header.points = text.to_count(text.word());
    } else if (key == "viewpoint") {
      const Words numbers = text.words();
      if (numbers.size() != header.viewpoint.size()) continue;  // PCL reads the points even so
      for (size_t i = 0; i < numbers.size(); ++i) {
        header.viewpoint[i] = parse_double(numbers[i]).value_or(kNoViewpoint[i]);
      }
    } else if (key == "data") {
      header.encoding = lower_case(text.word());
      return header;
    } else if (key != "version") {
      text.fail("{} does not belong in a PCD header", quote(word));
    }
  }
  fail("the PCD header has no DATA line; the file may be cut short");
}

void describe_fields(Header header, const TextReader& text, v1::PointCloud& cloud) {
  const size_t fields = header.names.size();
  // The oldest files name their fields and say no more.
  if (header.sizes.empty()) header.sizes.assign(fields, "4");
  if (header.kinds.empty()) header.kinds.assign(fields, "F");
  if (header.counts.empty()) header.counts.assign(fields, "1");
  if (header.sizes.size() != fields || header.kinds.size() != fields ||
      header.counts.size() != fields) {
    fail("SIZE, TYPE and COUNT must each have one entry for each of the {} FIELDS", fields);
  }
  for (size_t i = 0; i < fields; ++i) {
    const char kind = static_cast<char>(std::toupper(static_cast<uint8_t>(header.kinds[i][0])));
    const auto type = scalar_type(kind, text.to_count(header.sizes[i]));
    if (!type || type == v1::SCALAR_TYPE_FLOAT16) {
      fail("field {} has TYPE {} and SIZE {}, which PCD does not define", quote(header.names[i]),
           quote(header.kinds[i]), header.sizes[i]);
    }
    const uint32_t count = text.to_count(header.counts[i]);
    if (count != 0) append_field(cloud, header.names[i], *type, count);
  }
  if (cloud.fields().empty()) fail("the PCD header has no FIELDS");
}

void describe_size(const Header& header, v1::PointCloud& cloud) {
  if (!header.width && !header.points) fail("the PCD header has neither WIDTH nor POINTS");
  cloud.set_width(header.width ? *header.width : *header.points);
  cloud.set_height(header.width ? std::max(header.height.value_or(1), 1U) : 1);
  if (header.points && *header.points != point_count(cloud)) {
    fail("POINTS is {}, but WIDTH times HEIGHT is {}", *header.points, point_count(cloud));
  }
}

std::string read_ascii(TextReader& text, const v1::PointCloud& cloud) {
  const size_t points = point_count(cloud);
  size_t values = 0;
  std::vector<size_t> sizes;
  for (const v1::PointField& field : cloud.fields()) {
    values += field.count();
    sizes.push_back(scalar_size(field.type()));
  }
  require_room(text.rest().size() + 1, points, 2 * values);  // a digit and a separator

  const size_t step = cloud.point_step();
  const auto parse = [&](TextReader& lines, char* out) {
    if (!lines.next_line()) return false;
    for (int f = 0; f < cloud.fields_size(); ++f) {
      const v1::PointField& field = cloud.fields(f);
      for (uint32_t k = 0; k < field.count(); ++k, out += sizes[f]) lines.value(field.type(), out);
    }
    lines.end_line();
    return true;
  };
  std::string data = points == 0 ? "" : parse_rows(text, step, parse);
  if (data.size() / step > points || (points == 0 && text.next_line())) {
    fail("there are more points than the header's {}; correct the header", points);
  }
  if (data.size() / step < points) {
    fail("the file is cut short after {} of its {} points", data.size() / step, points);
  }
  return data;
}

// The block holds all values of the first field, then all of the second, and so on.
std::string read_compressed(std::string_view body, const v1::PointCloud& cloud) {
  const size_t points = point_count(cloud);
  if (points == 0) return {};
  if (body.size() < 8 || load<uint32_t>(&body[0]) > body.size() - 8) {
    fail("the compressed points are cut short");
  }
  const std::string_view block = body.substr(8, load<uint32_t>(&body[0]));
  const size_t expanded = load<uint32_t>(&body[4]);

  // PCL leaves padding out of the block; other writers keep it.
  size_t unpadded_step = 0;
  for (const v1::PointField& field : cloud.fields()) {
    if (!is_padding(field)) unpadded_step += field_bytes(field);
  }
  require_room(block.size() * kMaxLzfRatio, points, cloud.point_step());
  const bool has_padding = expanded == points * cloud.point_step();
  if (!has_padding && expanded != points * unpadded_step) {
    fail("the compressed block holds {} bytes, but the header describes {}", expanded,
         points * cloud.point_step());
  }
  std::string columns = allocate(expanded);
  if (!expand_lzf(block, columns)) fail("the compressed points are corrupt");

  const size_t step = cloud.point_step();
  std::string data = allocate(points * step);
  parallel_ranges(points, step, [&](size_t first, size_t count) {
    const char* column = columns.data();
    for (const v1::PointField& field : cloud.fields()) {
      if (is_padding(field) && !has_padding) continue;
      const size_t bytes = field_bytes(field);
      copy_strided(column + first * bytes, bytes, &data[first * step + field.offset()], step, bytes,
                   count);
      column += points * bytes;
    }
  });
  return data;
}

}  // namespace

CloudFile parse_pcd(std::string file) {
  file = as_utf8(std::move(file));
  TextReader text(file);
  const Header header = read_header(text);
  CloudFile result{.viewpoint = header.viewpoint};
  v1::PointCloud& cloud = result.cloud;
  describe_fields(header, text, cloud);
  describe_size(header, cloud);
  if (header.time) *cloud.mutable_time() = *header.time;

  std::string& data = *cloud.mutable_buffer()->mutable_data();
  if (header.encoding == "ascii") {
    data = read_ascii(text, cloud);
  } else if (header.encoding == "binary_compressed") {
    data = read_compressed(text.rest(), cloud);
  } else if (header.encoding == "binary") {
    data = take_points(std::move(file), text.rest().size(), cloud);
  } else {
    text.fail("DATA is {}; PCD has ascii, binary and binary_compressed", quote(header.encoding));
  }

  drop_skipped_fields(cloud);
  return result;
}

}  // namespace pointserve::io
