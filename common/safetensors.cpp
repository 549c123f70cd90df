#include "common/safetensors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>

#include "common/half.hpp"

namespace pointserve::safetensors {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kMaxTableBytes = 100'000'000;  // the format's own limit

float from_bfloat(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

// A plain get() would also convert a fraction, a negative number or one beyond 64 bits.
uint64_t whole_number(const nlohmann::json& number) {
  return number.get_ref<const nlohmann::json::number_unsigned_t&>();
}

// Nothing if the shape disagrees with the bytes.
template <typename Stored, typename Convert>
std::optional<Tensor> decode(const std::string& bytes, const Shape& shape, Convert convert) {
  uint64_t expected = sizeof(Stored);
  for (const uint64_t size : shape) {
    if (__builtin_mul_overflow(expected, size, &expected)) return std::nullopt;
  }
  if (expected != bytes.size()) return std::nullopt;

  Tensor tensor{shape, std::vector<float>(bytes.size() / sizeof(Stored))};
  for (size_t i = 0; i < tensor.values.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, bytes.data() + i * sizeof(Stored), sizeof(Stored));
    tensor.values[i] = static_cast<float>(convert(stored));
  }
  return tensor;
}

}  // namespace

Reader::Reader(std::filesystem::path path)
    : path_(std::move(path)), file_(path_, std::ios::binary) {
  if (!file_) fail(std::strerror(errno));
  try {
    read_table();
  } catch (const nlohmann::json::exception& error) {
    fail(fmt::format("its table of tensors is malformed: {}", error.what()));
  }
}

void Reader::read_table() {
  const uint64_t file_bytes = std::filesystem::file_size(path_);
  uint64_t table_bytes = 0;
  std::memcpy(&table_bytes, read_bytes(0, kLengthBytes).data(), kLengthBytes);
  if (table_bytes > kMaxTableBytes || table_bytes > file_bytes - kLengthBytes) {
    fail(
        "it is cut short or is not a safetensors file; "
        "convert a PyTorch checkpoint with safetensors.torch.save_file");
  }

  const uint64_t data_start = kLengthBytes + table_bytes;
  const auto table = nlohmann::json::parse(read_bytes(kLengthBytes, table_bytes));
  for (const auto& [name, row] : table.get_ref<const nlohmann::json::object_t&>()) {
    if (name == "__metadata__") continue;
    const uint64_t begin = whole_number(row.at("data_offsets").at(0));
    const uint64_t end = whole_number(row.at("data_offsets").at(1));
    if (begin > end || end > file_bytes - data_start) {
      fail(fmt::format("tensor '{}' lies outside the file, which may be cut short", name));
    }
    Shape shape;
    for (const auto& size : row.at("shape").get_ref<const nlohmann::json::array_t&>()) {
      shape.push_back(whole_number(size));
    }
    entries_[name] = {row.at("dtype").get<std::string>(), shape, data_start + begin, end - begin};
  }
}

Tensor Reader::read(const std::string& name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail(fmt::format("there is no tensor '{}'", name));
  const Entry& entry = found->second;

  const std::string bytes = read_bytes(entry.offset, entry.bytes);
  std::optional<Tensor> tensor;
  if (entry.dtype == "F32") {
    tensor = decode<float>(bytes, entry.shape, std::identity{});
  } else if (entry.dtype == "F64") {
    tensor = decode<double>(bytes, entry.shape, std::identity{});
  } else if (entry.dtype == "F16") {
    tensor = decode<uint16_t>(bytes, entry.shape, from_half);
  } else if (entry.dtype == "BF16") {
    tensor = decode<uint16_t>(bytes, entry.shape, from_bfloat);
  } else {
    fail(fmt::format("tensor '{}' is {}; save it as F16, BF16, F32 or F64", name, entry.dtype));
  }
  if (!tensor) {
    fail(fmt::format("tensor '{}' has {} bytes, which is not {} of shape [{}]", name, entry.bytes,
                     entry.dtype, fmt::join(entry.shape, ", ")));
  }
  return std::move(*tensor);
}

std::string Reader::read_bytes(uint64_t offset, uint64_t bytes) {
  std::string result(bytes, '\0');
  file_.seekg(static_cast<std::streamoff>(offset));
  if (!file_.read(result.data(), static_cast<std::streamsize>(bytes))) fail("it is cut short");
  return result;
}

void Reader::fail(const std::string& cause) const {
  throw std::runtime_error(fmt::format("{}: {}", path_.string(), cause));
}

std::string serialize(const std::map<std::string, Tensor>& tensors) {
  auto table = nlohmann::json::object();
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    const size_t begin = data.size();
    data.append(reinterpret_cast<const char*>(tensor.values.data()),
                tensor.values.size() * sizeof(float));
    table[name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {begin, data.size()}}};
  }
  std::string text = table.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');  // keeps the data aligned
  const uint64_t table_bytes = text.size();
  return std::string(reinterpret_cast<const char*>(&table_bytes), kLengthBytes) + text + data;
}

}  // namespace pointserve::safetensors
