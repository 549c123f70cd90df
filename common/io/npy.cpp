#include "common/io/npy.hpp"

#include <algorithm>
#include <utility>

#include "common/io/file.hpp"
#include "common/io/npy_header.hpp"
#include "common/io/scalar.hpp"

namespace pointserve::io {
namespace {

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
  const NpyHeader header = take_npy_header(file);
  if (header.structured || !header.fields[0].type) {
    fail("the array's type is not a plain integer or float");
  }
  v1::Tensor tensor;
  tensor.set_type(*header.fields[0].type);
  tensor.mutable_shape()->Add(header.shape.begin(), header.shape.end());
  if (header.fields[0].is_big_endian()) {
    const size_t size = scalar_size(tensor.type());
    for (size_t at = 0; at < file.size(); at += size) std::reverse(&file[at], &file[at + size]);
  }
  tensor.mutable_buffer()->set_data(std::move(file));
  return tensor;
}

v1::Tensor read_npy(const std::filesystem::path& path) {
  std::string file = read_file(path);
  return naming(path, [&] { return parse_npy(std::move(file)); });
}

std::string serialize_npy(const v1::Tensor& tensor) {
  const std::vector<uint64_t> shape(tensor.shape().begin(), tensor.shape().end());
  require_npy_size(shape, scalar_size(tensor.type()), tensor.buffer().data().size());
  return serialize_npy_header(npy_descr(tensor.type()), shape) + tensor.buffer().data();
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
