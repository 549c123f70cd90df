#include <algorithm>
#include <array>

#include "common/io/bulk.hpp"
#include "common/io/cloud.hpp"
#include "common/io/columns.hpp"
#include "common/io/deskew_mark.hpp"
#include "common/io/ply.hpp"
#include "common/io/ply_types.hpp"
#include "common/io/scalar.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

struct Scalar {
  v1::ScalarType type;
  size_t size;
};

struct Property {
  std::string_view name;
  Scalar value;
  std::optional<Scalar> length;  // for a list
};

struct Element {
  std::string name;
  uint32_t count;
  std::vector<Property> properties;
};

struct Header {
  std::string format;
  std::vector<Element> elements;
  std::optional<v1::PointTime> time;
};

Scalar to_scalar(const TextReader& text, std::string_view word) {
  const std::string lower = lower_case(word);
  for (const auto& [name, type] : kPlyTypes) {
    if (lower == name || lower == scalar_name(type)) return {type, scalar_size(type)};
  }
  text.fail("{} is not a PLY type", quote(word));
}

Property read_property(TextReader& text) {
  Property property{};
  std::string_view type = text.word();
  if (lower_case(type) == "list") {
    property.length = to_scalar(text, text.word());
    type = text.word();
  }
  property.value = to_scalar(text, type);
  property.name = text.word();
  if (property.name.empty()) text.fail("the property has no name");
  return property;
}

Header read_header(TextReader& text) {
  if (!text.next_line() || lower_case(text.word()) != "ply") {
    fail("not a PLY file: its first line is not \"ply\"");
  }
  Header header;
  while (text.next_line()) {
    const std::string_view word = text.word();
    const std::string key = lower_case(word);
    if (key == "format") {
      header.format = lower_case(text.word());
    } else if (key == "element") {
      header.elements.push_back({lower_case(text.word()), text.to_count(text.word()), {}});
    } else if (key == "property" && !header.elements.empty()) {
      header.elements.back().properties.push_back(read_property(text));
    } else if (key == "end_header") {
      return header;
    } else if (key == "comment") {
      read_deskew_mark(text, header.time);
    } else if (key != "obj_info") {
      text.fail("{} does not belong here in a PLY header", quote(word));
    }
  }
  fail("the PLY header has no end_header line; the file may be cut short");
}

class AsciiBody {
 public:
  explicit AsciiBody(const TextReader& text) : text_(text) {}

  size_t bytes_left() const { return text_.rest().size() + 1; }  // the last line need not end
  static size_t least_bytes(Scalar /*scalar*/) { return 2; }
  void begin_row() {
    if (!text_.next_line()) fail("the file is cut short");
  }
  void read(Scalar scalar, char* out) { text_.value(scalar.type, out); }
  void end_row() { text_.end_line(); }
  bool has_more_rows() const { return TextReader(text_).next_line(); }

 private:
  TextReader text_;
};

class BinaryBody {
 public:
  BinaryBody(std::string_view bytes, bool big_endian) : bytes_(bytes), big_endian_(big_endian) {}

  size_t bytes_left() const { return bytes_.size(); }
  static size_t least_bytes(Scalar scalar) { return scalar.size; }
  void begin_row() {}
  void read(Scalar scalar, char* out) {
    if (bytes_.size() < scalar.size) fail("the file is cut short");
    std::memcpy(out, bytes_.data(), scalar.size);
    if (big_endian_) std::reverse(out, out + scalar.size);
    bytes_.remove_prefix(scalar.size);
  }
  void end_row() {}

 private:
  std::string_view bytes_;
  bool big_endian_;
};

template <typename Body>
void skip(Body& body, const Property& property) {
  std::array<char, sizeof(double)> scratch{};
  double values = 1;
  if (property.length) {
    body.read(*property.length, scratch.data());
    values = load_as_double(property.length->type, scratch.data());
    if (!(values >= 0 && values <= UINT32_MAX)) {
      fail("list {} has length {}", quote(property.name), values);
    }
  }
  for (auto left = static_cast<uint32_t>(values); left > 0; --left) {
    body.read(property.value, scratch.data());
  }
}

// Stores the scalar properties at `out`, unless it is null.
template <typename Body>
void read_rows(Body& body, const Element& element, char* out) {
  if (element.properties.empty()) return;
  for (uint32_t row = 0; row < element.count; ++row) {
    body.begin_row();
    for (const Property& property : element.properties) {
      if (out == nullptr || property.length) {
        skip(body, property);
      } else {
        body.read(property.value, out);
        out += property.value.size;
      }
    }
    body.end_row();
  }
}

template <typename Body>
std::string read_vertices(Body& body, const Header& header, const Element& vertex, size_t step) {
  for (const Element* before = header.elements.data(); before != &vertex; ++before) {
    read_rows(body, *before, nullptr);
  }
  size_t least_bytes = 0;
  for (const Property& property : vertex.properties) {
    least_bytes += Body::least_bytes(property.length.value_or(property.value));
  }
  require_room(body.bytes_left(), vertex.count, least_bytes);
  std::string data = allocate(vertex.count * step);
  read_rows(body, vertex, data.data());
  return data;
}

// PCL writes a byte more for an integer colour than it declares, so all but one point would be
// noise.
void require_declared_size(const Header& header, const Element& vertex, size_t body_bytes) {
  for (const Element& element : header.elements) {
    for (const Property& property : element.properties) {
      const size_t bytes = size_t{element.count} * property.value.size;
      if (bytes > body_bytes || (property.length && bytes > 0)) return;
      body_bytes -= bytes;
    }
  }
  constexpr size_t kMostPadding = 16;
  if (vertex.count > kMostPadding && body_bytes > 0 && body_bytes % vertex.count == 0) {
    fail(
        "it has {} bytes more than its header declares, {} for each point; the header is wrong, so "
        "save it again in another format",
        body_bytes, body_bytes / vertex.count);
  }
}

}  // namespace

CloudFile parse_ply(std::string file) {
  file = as_utf8(std::move(file));
  TextReader text(file);
  const Header header = read_header(text);
  const auto vertex = std::ranges::find(header.elements, "vertex", &Element::name);
  if (vertex == header.elements.end()) fail("the PLY header has no vertex element");

  CloudFile result;
  for (const Element& element : header.elements) {
    if (&element == &*vertex || element.count == 0) continue;
    result.left_out.push_back(fmt::format("{} {} elements", element.count, quote(element.name)));
  }
  v1::PointCloud& cloud = result.cloud;
  cloud.set_width(vertex->count);
  cloud.set_height(1);
  if (header.time) *cloud.mutable_time() = *header.time;
  for (const Property& property : vertex->properties) {
    if (property.length) {
      result.left_out.push_back("the list " + quote(property.name));
    } else {
      append_field(cloud, property.name, property.value.type);
    }
  }
  if (cloud.fields().empty()) fail("the vertices have no scalar properties");

  const bool big_endian = header.format == "binary_big_endian";
  const bool binary = big_endian || header.format == "binary_little_endian";
  if (binary) require_declared_size(header, *vertex, text.rest().size());
  std::string& data = *cloud.mutable_buffer()->mutable_data();
  if (binary && vertex == header.elements.begin() &&
      std::ssize(vertex->properties) == cloud.fields_size()) {
    data = take_points(std::move(file), text.rest().size(), cloud);
    for (const v1::PointField& field : cloud.fields()) {
      if (big_endian) swap_bytes(cloud, field);
    }
  } else if (binary) {
    BinaryBody body(text.rest(), big_endian);
    data = read_vertices(body, header, *vertex, cloud.point_step());
  } else if (header.format == "ascii") {
    AsciiBody body(text);
    data = read_vertices(body, header, *vertex, cloud.point_step());
    if (vertex + 1 == header.elements.end() && body.has_more_rows()) {
      result.left_out.push_back(fmt::format("the rows after the header's {}", vertex->count));
    }
  } else {
    fail("the format is {}; PLY has ascii, binary_little_endian and binary_big_endian",
         quote(header.format));
  }
  return result;
}

}  // namespace pointserve::io
