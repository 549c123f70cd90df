#include "tests/common/io/examples.hpp"

#include <algorithm>
#include <bit>

#include "common/io/cloud.hpp"
#include "common/io/scalar.hpp"

namespace pointserve::test {

using namespace std::string_literals;

std::vector<double> column(const v1::PointCloud& cloud, std::string_view name, uint32_t k) {
  v1::PointField field = io::find_field(cloud, name);
  field.set_offset(field.offset() + k * io::scalar_size(field.type()));
  const io::CloudView view(cloud);
  std::vector<double> values(view.size());
  for (size_t i = 0; i < view.size(); ++i) values[i] = view.value(i, field);
  return values;
}

v1::PointCloud random_cloud(std::mt19937& random, v1::ScalarType last) {
  v1::PointCloud cloud;
  for (const char* name : {"x", "y", "z", "a", "c", "d"}) {
    cloud.set_point_step(cloud.point_step() + random() % 3);
    const auto type = static_cast<v1::ScalarType>(1 + random() % last);
    io::append_field(cloud, name, type, 1 + random() % 3);
  }
  std::shuffle(cloud.mutable_fields()->begin(), cloud.mutable_fields()->end(), random);
  cloud.set_width(random() % 6);
  cloud.set_height(1 + random() % 3);
  cloud.set_row_step(cloud.width() * cloud.point_step() + random() % 5);
  std::string& data = *cloud.mutable_buffer()->mutable_data();
  data.resize(size_t{cloud.height()} * cloud.row_step());
  // Without this bit no float is a NaN, whose payload text would lose.
  for (char& byte : data) byte = static_cast<char>(random() & ~0x10U);
  return cloud;
}

std::string npy(const std::string& descr, const std::string& fortran, const std::string& shape,
                const std::string& data) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY\1\0"s + bytes_of(static_cast<uint16_t>(header.size())) + header + data;
}

std::string Las::file() const {
  const uint16_t header_bytes = minor_version == 4 ? 375 : minor_version == 3 ? 235 : 227;
  std::string head = "LASF";
  head.resize(header_bytes);
  if (!descriptors.empty()) {
    head += "\0\0LASF_Spec\0\0\0\0\0\0\0\4\0"s +
            bytes_of(static_cast<uint16_t>(descriptors.size())) + std::string(32, '\0') +
            descriptors;
  }
  const auto put = [&](size_t at, const std::string& bytes) {
    head.replace(at, bytes.size(), bytes);
  };
  const uint64_t points = records.size() / record_bytes;
  put(24, bytes_of(uint8_t{1}, minor_version));
  put(94, bytes_of(header_bytes, static_cast<uint32_t>(head.size()), uint32_t{!descriptors.empty()},
                   format, record_bytes, static_cast<uint32_t>(minor_version == 4 ? 0 : points)));
  put(131, bytes_of(0.01, 0.01, 0.01, 1000.0, 2000.0, 0.0));
  if (minor_version == 4) put(247, bytes_of(points));
  return head + records;
}

std::string las_descriptor(uint8_t type, const std::string& name, double scale) {
  std::string descriptor =
      bytes_of(uint16_t{0}, type, static_cast<uint8_t>(scale != 0 ? 8 : 0)) + name;
  descriptor.resize(112);
  descriptor += bytes_of(scale, scale, scale);
  descriptor.resize(192);
  return descriptor;
}

std::string point_cloud2(Ros ros) {
  const bool big = ros == Ros::k2BigEndian;
  std::string out = ros == Ros::k1 ? bytes_of(7) : "\0"s + (big ? '\0' : '\1') + "\0\0"s;
  const auto number = [&](uint32_t value) {
    while (ros != Ros::k1 && out.size() % 4 != 0) out += '\0';
    out += bytes_of(big ? __builtin_bswap32(value) : value);
  };
  const auto text = [&](std::string value) {
    if (ros != Ros::k1) value += '\0';
    number(value.size());
    out += value;
  };
  for (const uint32_t stamp : {1700000000, 5}) number(stamp);
  text("lidar");
  for (const uint32_t size : {2, 1, 3}) number(size);  // height, width and fields
  for (uint32_t axis = 0; axis < 3; ++axis) {
    text(std::string(1, "xyz"[axis]));
    number(4 * axis);
    out += '\7';
    number(1);
  }
  out += static_cast<char>(big);
  for (const uint32_t bytes : {12, 16, 32}) number(bytes);  // of a point, a row and all
  for (const float value : {1, 2, 3, 0, 4, 5, 6, 0}) {
    const auto bits = std::bit_cast<uint32_t>(value);
    out += bytes_of(big ? __builtin_bswap32(bits) : bits);
  }
  return out + '\1';
}

}  // namespace pointserve::test
