#include "common/io/npy.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

#include "common/io/file.hpp"
#include "common/io/scalar.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;  // after the version
constexpr size_t kAlignment = 64;

// The header is a Python dict. Returns it from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
  if (start == std::string_view::npos) fail("the .npy header has no {}", key);
  return header.substr(start);
}

// `descr` starts with a string such as '<f4'.
v1::ScalarType to_type(std::string_view descr) {
  if (descr.size() >= 5 && descr[0] == descr[4] && std::islower(uint8_t(descr[2])) != 0) {
    const auto type = scalar_type(static_cast<char>(std::toupper(descr[2])), descr[3] - '0');
    if (type) return *type;
  }
  fail("the array's type, {}, is not a plain integer or float",
       quote(descr.substr(0, descr.find(','))));
}

void read_shape(std::string_view text, v1::Tensor& tensor) {
  text = text.substr(0, text.find(')'));
  for (size_t at = 0; (at = text.find_first_not_of("(, L", at)) != std::string_view::npos;) {
    uint64_t size = 0;
    const auto [stop, error] = std::from_chars(text.begin() + at, text.end(), size);
    if (error != std::errc()) fail("{} is not a shape", quote(text));
    tensor.add_shape(size);
    at = stop - text.begin();
  }
}

void require_size(const v1::Tensor& tensor, size_t bytes) {
  size_t expected = scalar_size(tensor.type());
  for (const uint64_t size : tensor.shape()) {
    if (__builtin_mul_overflow(expected, size, &expected)) fail("the shape is too large");
  }
  if (expected != bytes)
    fail("the shape needs {} bytes of data, but there are {}", expected, bytes);
}

std::string to_row_major(const std::string& data, const v1::Tensor& tensor) {
  const size_t size = scalar_size(tensor.type());
  std::string result(data.size(), '\0');
  for (size_t from = 0; from < data.size() / size; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const uint64_t extent : tensor.shape()) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&result[to * size], &data[from * size], size);
  }
  return result;
}

template <typename From, typename To>
void narrow(v1::Tensor& tensor, v1::ScalarType type) {
  std::string& data = *tensor.mutable_buffer()->mutable_data();
  const size_t count = data.size() / sizeof(From);
  for (size_t i = 0; i < count; ++i) {
    const auto value = load<From>(&data[i * sizeof(From)]);
    if constexpr (std::is_integral_v<To>) {
      if (!std::in_range<To>(value)) fail("{} does not fit in {}", value, scalar_name(type));
    }
    store(static_cast<To>(value), &data[i * sizeof(To)]);
  }
  data.resize(count * sizeof(To));
  tensor.set_type(type);
}

}  // namespace

v1::Tensor parse_npy(std::string file) {
  if (!file.starts_with(kMagic) || file.size() < kLengthOffset + 4) fail("not a .npy file");
  const bool version_1 = file[kMagic.size()] == 1;
  const char* length = &file[kLengthOffset];
  const size_t header_start = kLengthOffset + (version_1 ? 2 : 4);
  const size_t header_bytes = version_1 ? load<uint16_t>(length) : load<uint32_t>(length);
  if (header_bytes > file.size() - header_start) fail("the .npy header is cut short");
  const std::string header = file.substr(header_start, header_bytes);
  file.erase(0, header_start + header_bytes);

  v1::Tensor tensor;
  const std::string_view descr = value_of(header, "descr");
  tensor.set_type(to_type(descr));
  read_shape(value_of(header, "shape"), tensor);
  require_size(tensor, file.size());

  if (descr[1] == '>') {
    const size_t size = scalar_size(tensor.type());
    for (size_t at = 0; at < file.size(); at += size) std::reverse(&file[at], &file[at + size]);
  }
  if (value_of(header, "fortran_order").starts_with("True")) file = to_row_major(file, tensor);
  tensor.mutable_buffer()->set_data(std::move(file));
  return tensor;
}

v1::Tensor read_npy(const std::filesystem::path& path) {
  std::string file = read_file(path);
  return naming(path, [&] { return parse_npy(std::move(file)); });
}

std::string serialize_npy(const v1::Tensor& tensor) {
  require_size(tensor, tensor.buffer().data().size());
  std::string shape;
  for (const uint64_t size : tensor.shape()) shape += fmt::format("{}, ", size);
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   static_cast<char>(std::tolower(scalar_kind(tensor.type()))),
                                   scalar_size(tensor.type()), shape);
  std::string file = std::string(kMagic) + std::string{1, 0, 0, 0};
  header.append(kAlignment - (file.size() + header.size()) % kAlignment, ' ').back() = '\n';
  store(static_cast<uint16_t>(header.size()), &file[kLengthOffset]);
  return file + header + tensor.buffer().data();
}

v1::Tensor narrow_to_32_bits(v1::Tensor tensor) {
  if (tensor.type() == v1::SCALAR_TYPE_INT64) {
    narrow<int64_t, int32_t>(tensor, v1::SCALAR_TYPE_INT32);
  } else if (tensor.type() == v1::SCALAR_TYPE_FLOAT64) {
    narrow<double, float>(tensor, v1::SCALAR_TYPE_FLOAT32);
  }
  return tensor;
}

}  // namespace pointserve::io
