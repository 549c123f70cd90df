#include "common/io/npy_header.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "common/io/bulk.hpp"
#include "common/io/scalar.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;  // after the version
constexpr size_t kAlignment = 64;
constexpr size_t kMaxHeaderBytes = 1 << 20;
constexpr size_t kMaxDimensions = 64;  // NumPy's own limit

// The header is a Python dict. Its keys and values alternate in `items`.
struct Literal {
  std::string text;
  std::vector<Literal> items;
  bool is_sequence = false;
};

Literal take_literal(std::string_view& text, int depth = 0) {
  const auto peek = [&] {
    text.remove_prefix(std::min(text.find_first_not_of(",: \n"), text.size()));
    if (text.empty() || depth > 8) fail("the .npy header is malformed");
    return text.front();
  };
  Literal literal;
  const char first = peek();
  size_t end = 1;
  if (first == '{' || first == '[' || first == '(') {
    literal.is_sequence = true;
    text.remove_prefix(1);
    while (std::string_view("}])").find(peek()) == std::string_view::npos) {
      literal.items.push_back(take_literal(text, depth + 1));
    }
  } else if (first == '\'' || first == '"') {
    for (; end < text.size() && text[end] != first; ++end) {
      if (text[end] == '\\' && end + 1 < text.size()) ++end;
      literal.text += text[end];
    }
    ++end;
  } else {
    end = text.find_first_of(",: }])", 1);
    literal.text = text.substr(0, end);
  }
  text.remove_prefix(std::min(end, text.size()));
  return literal;
}

const Literal& value_of(const Literal& dict, std::string_view key) {
  for (size_t i = 0; i + 1 < dict.items.size(); i += 2) {
    if (dict.items[i].text == key) return dict.items[i + 1];
  }
  fail("the .npy header has no {}", key);
}

// Ignores what follows the digits: Python 2's L, or a date's unit.
uint64_t to_size(std::string_view text) {
  uint64_t size = 0;
  if (std::from_chars(text.begin(), text.end(), size).ec != std::errc()) {
    fail("{} is not a size", quote(text));
  }
  return size;
}

std::vector<uint64_t> to_shape(const Literal& tuple) {
  if (!tuple.is_sequence) return {to_size(tuple.text)};
  if (tuple.items.size() > kMaxDimensions) fail("the array has too many dimensions");
  std::vector<uint64_t> shape;
  shape.reserve(tuple.items.size());
  for (const Literal& item : tuple.items) shape.push_back(to_size(item.text));
  return shape;
}

uint64_t product(const std::vector<uint64_t>& factors, uint64_t limit) {
  uint64_t result = 1;
  for (const uint64_t factor : factors) {
    if (__builtin_mul_overflow(result, factor, &result) || result > limit) {
      fail("the shape is too large");
    }
  }
  return result;
}

NpyField to_field(std::string name, const std::string& descr, uint64_t count) {
  const char kind = descr.size() >= 3 ? descr[1] : 'O';
  if (kind == 'O') {
    fail(
        "the array's type, {}, is not a plain integer or float; save it without objects or nested "
        "fields",
        quote(descr));
  }
  const uint64_t size = to_size(std::string_view(descr).substr(2));
  const uint64_t bytes = product({size, count, kind == 'U' ? 4U : 1U}, UINT32_MAX);
  NpyField field{
      std::move(name), descr, {}, static_cast<uint32_t>(count), static_cast<uint32_t>(bytes)};
  if (kind == 'f' || kind == 'i' || kind == 'u' || kind == 'b') {
    field.type = scalar_type(kind == 'b' ? 'U' : static_cast<char>(std::toupper(kind)), size);
  }
  return field;
}

std::vector<NpyField> to_fields(const Literal& descr, const char* encoding) {
  if (!descr.is_sequence) return {to_field("", descr.text, 1)};
  std::vector<NpyField> fields;
  for (const Literal& field : descr.items) {
    if (field.items.size() < 2) fail("the .npy header is malformed");
    const uint64_t count =
        field.items.size() > 2 ? product(to_shape(field.items[2]), UINT32_MAX) : 1;
    fields.push_back(to_field(to_utf8(field.items[0].text, encoding).value_or("unnamed"),
                              field.items[1].text, count));
  }
  return fields;
}

// The first index runs fastest in `data`, so each run of it is one strided copy.
std::string to_row_major(const std::string& data, const std::vector<uint64_t>& shape, size_t size) {
  std::string result = allocate(data.size());
  const size_t runs = data.size() / size / shape[0];
  for (size_t run = 0; run < runs; ++run) {
    size_t to = 0;
    for (size_t axis = 1, rest = run; axis < shape.size(); rest /= shape[axis++]) {
      to = to * shape[axis] + rest % shape[axis];
    }
    copy_strided(&data[run * shape[0] * size], size, &result[to * size], runs * size, size,
                 shape[0]);
  }
  return result;
}

}  // namespace

NpyHeader take_npy_header(std::string& file) {
  if (!file.starts_with(kMagic) || file.size() < kLengthOffset + 4) fail("not a .npy file");
  const char version = file[kMagic.size()];
  const char* length = &file[kLengthOffset];
  const size_t start = kLengthOffset + (version == 1 ? 2 : 4);
  const size_t bytes = version == 1 ? load<uint16_t>(length) : load<uint32_t>(length);
  if (bytes > file.size() - start) fail("the .npy header is cut short");
  if (bytes > kMaxHeaderBytes) fail("the .npy header has more than {} bytes", kMaxHeaderBytes);
  std::string_view text(&file[start], bytes);
  const Literal dict = take_literal(text);
  file.erase(0, start + bytes);

  const Literal& descr = value_of(dict, "descr");
  NpyHeader header{descr.is_sequence, to_fields(descr, version == 3 ? "UTF-8" : "ISO-8859-1"),
                   to_shape(value_of(dict, "shape"))};
  size_t element_bytes = 0;
  for (const NpyField& field : header.fields) element_bytes += field.bytes;
  require_npy_size(header.shape, element_bytes, file.size());
  if (value_of(dict, "fortran_order").text == "True" && header.shape.size() > 1 && !file.empty()) {
    file = to_row_major(file, header.shape, element_bytes);
  }
  return header;
}

std::string npy_descr(v1::ScalarType type) {
  return fmt::format("'<{}{}'", static_cast<char>(std::tolower(scalar_kind(type))),
                     scalar_size(type));
}

std::string serialize_npy_header(std::string_view descr, const std::vector<uint64_t>& shape) {
  std::string sizes;
  for (const uint64_t size : shape) sizes += fmt::format("{}, ", size);
  std::string dict =
      fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}), }}", descr, sizes);
  // Version 3 has a longer length, and takes UTF-8.
  const bool plain = dict.size() < UINT16_MAX - kAlignment &&
                     std::ranges::all_of(dict, [](char c) { return (c & 0x80) == 0; });
  std::string start =
      std::string(kMagic) + (plain ? '\1' : '\3') + std::string(plain ? 3 : 5, '\0');
  dict.append(kAlignment - (start.size() + dict.size()) % kAlignment, ' ').back() = '\n';
  const auto length = static_cast<uint32_t>(dict.size());
  std::memcpy(&start[kLengthOffset], &length, start.size() - kLengthOffset);
  return start + dict;
}

void require_npy_size(const std::vector<uint64_t>& shape, size_t element_bytes, size_t bytes) {
  const uint64_t expected = product({product(shape, UINT64_MAX), element_bytes}, UINT64_MAX);
  if (expected != bytes) {
    fail("the shape needs {} bytes of data, but there are {}", expected, bytes);
  }
}

}  // namespace pointserve::io
