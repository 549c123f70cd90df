#include "common/io/las_records.hpp"

#include <array>

#include "common/io/scalar.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

constexpr v1::ScalarType kU8 = v1::SCALAR_TYPE_UINT8;
constexpr v1::ScalarType kU16 = v1::SCALAR_TYPE_UINT16;
constexpr v1::ScalarType kU32 = v1::SCALAR_TYPE_UINT32;
constexpr v1::ScalarType kU64 = v1::SCALAR_TYPE_UINT64;
constexpr v1::ScalarType kI8 = v1::SCALAR_TYPE_INT8;
constexpr v1::ScalarType kI16 = v1::SCALAR_TYPE_INT16;
constexpr v1::ScalarType kI32 = v1::SCALAR_TYPE_INT32;
constexpr v1::ScalarType kI64 = v1::SCALAR_TYPE_INT64;
constexpr v1::ScalarType kF32 = v1::SCALAR_TYPE_FLOAT32;
constexpr v1::ScalarType kF64 = v1::SCALAR_TYPE_FLOAT64;

// The optional parts of each point format.
enum Part { kTime = 1, kColour = 2, kInfrared = 4, kWave = 8 };
constexpr std::array<int, 11> kParts{0,
                                     kTime,
                                     kColour,
                                     kTime | kColour,
                                     kTime | kWave,
                                     kTime | kColour | kWave,
                                     kTime,
                                     kTime | kColour,
                                     kTime | kColour | kInfrared,
                                     kTime | kWave,
                                     kTime | kColour | kInfrared | kWave};
constexpr uint8_t kFirstExtendedFormat = 6;

struct Record {
  Columns columns;
  uint32_t bytes = 0;

  void add(std::initializer_list<std::string> names, v1::ScalarType type, uint32_t count = 1) {
    for (const std::string& name : names) {
      columns.push_back({name, bytes, type, count});
      bytes += scalar_size(type) * count;
    }
  }

  // One byte: the names and widths of its parts, from the lowest bit.
  void add_bits(std::initializer_list<std::pair<const char*, int>> parts) {
    int low = 0;
    for (const auto& [name, bits] : parts) {
      columns.emplace_back(Column{name, bytes, kU8}).mask = ((1 << bits) - 1) << low;
      low += bits;
    }
    ++bytes;
  }
};

Record standard_record(uint8_t format) {
  if (format >= kParts.size()) fail("point format {} is not one of LAS's, 0 to 10", format);
  Record record;
  record.add({"x", "y", "z"}, kI32);
  record.add({"intensity"}, kU16);
  if (format < kFirstExtendedFormat) {
    record.add_bits({{"return_number", 3},
                     {"number_of_returns", 3},
                     {"scan_direction_flag", 1},
                     {"edge_of_flight_line", 1}});
    record.add_bits({{"classification", 5}, {"synthetic", 1}, {"key_point", 1}, {"withheld", 1}});
    record.add({"scan_angle_rank"}, kI8);
    record.add({"user_data"}, kU8);
  } else {
    record.add_bits({{"return_number", 4}, {"number_of_returns", 4}});
    record.add_bits({{"synthetic", 1},
                     {"key_point", 1},
                     {"withheld", 1},
                     {"overlap", 1},
                     {"scanner_channel", 2},
                     {"scan_direction_flag", 1},
                     {"edge_of_flight_line", 1}});
    record.add({"classification", "user_data"}, kU8);
    record.add({"scan_angle"}, kI16);
  }
  record.add({"point_source_id"}, kU16);

  const int parts = kParts[format];
  if ((parts & kTime) != 0) record.add({"gps_time"}, kF64);
  if ((parts & kColour) != 0) record.add({"red", "green", "blue"}, kU16);
  if ((parts & kInfrared) != 0) record.add({"nir"}, kU16);
  if ((parts & kWave) != 0) {
    record.add({"wavepacket_index"}, kU8);
    record.add({"wavepacket_offset"}, kU64);
    record.add({"wavepacket_size"}, kU32);
    record.add({"return_point_wave_location", "x_t", "y_t", "z_t"}, kF32);
  }
  return record;
}

constexpr size_t kDescriptorBytes = 192;

void add_extra(std::string_view descriptor, Record& record) {
  constexpr std::array kTypes{kU8, kI8, kU16, kI16, kU32, kI32, kU64, kI64, kF32, kF64};
  constexpr uint8_t kHasScale = 1 << 3;
  constexpr uint8_t kHasOffset = 1 << 4;
  const auto code = load<uint8_t>(&descriptor[2]);
  const auto options = load<uint8_t>(&descriptor[3]);
  const std::string_view padded = descriptor.substr(4, 32);
  const std::string name =
      to_utf8(padded.substr(0, padded.find('\0')), "UTF-8").value_or("unnamed");

  if (code == 0) {  // of no stated type, and `options` is their number
    if (options > 0) record.add({name}, kU8, options);
    return;
  }
  // The same ten types again as pairs, and as triples.
  const uint32_t count = (code - 1) / kTypes.size() + 1;
  if (count > 3) fail("extra field {} has type {}, which LAS does not define", quote(name), code);
  const v1::ScalarType type = kTypes[(code - 1) % kTypes.size()];
  if ((options & (kHasScale | kHasOffset)) == 0) return record.add({name}, type, count);
  for (size_t k = 0; k < count; ++k) {
    record.add({count == 1 ? name : fmt::format("{}_{}", name, k)}, type);
    Column& column = record.columns.back();
    column.type = kF64;
    if ((options & kHasScale) != 0) column.scale = load<double>(&descriptor[112 + 8 * k]);
    if ((options & kHasOffset) != 0) column.shift = load<double>(&descriptor[136 + 8 * k]);
  }
}

}  // namespace

Columns las_columns(uint8_t format, size_t record_bytes, std::string_view descriptors) {
  Record record = standard_record(format);
  // Some programs drop the extra bytes and keep their description.
  if (record.bytes == record_bytes) return record.columns;
  for (; descriptors.size() >= kDescriptorBytes && record.bytes <= record_bytes;
       descriptors.remove_prefix(kDescriptorBytes)) {
    add_extra(descriptors, record);
  }
  if (record.bytes > record_bytes) {
    fail("its points have {} bytes, but point format {} with its extra fields needs {}",
         record_bytes, format, record.bytes);
  }
  if (record.bytes < record_bytes) record.add({"ExtraBytes"}, kU8, record_bytes - record.bytes);
  return record.columns;
}

}  // namespace pointserve::io
