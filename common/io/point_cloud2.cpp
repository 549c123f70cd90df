#include "common/io/point_cloud2.hpp"

#include <algorithm>

#include "common/io/cloud.hpp"
#include "common/io/columns.hpp"
#include "common/io/scalar.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

// ROS 1 and CDR differ in that CDR aligns its numbers, and may be big-endian.
class MessageReader {
 public:
  MessageReader(std::string_view message, bool aligned, bool big_endian)
      : message_(message), aligned_(aligned), big_endian_(big_endian) {}

  uint8_t byte() { return take(1)[0]; }

  uint32_t number() {
    if (aligned_) take(-at_ % sizeof(uint32_t));
    const auto value = load<uint32_t>(&take(sizeof(uint32_t)).front());
    return big_endian_ ? __builtin_bswap32(value) : value;
  }

  std::string_view bytes() { return take(number()); }

  std::string text() {
    const std::string_view all = bytes();  // CDR counts a final zero
    const std::optional<std::string> valid = to_utf8(all.substr(0, all.find('\0')), "UTF-8");
    if (!valid) fail("{} is not a name; this may be no PointCloud2", quote(all));
    return *valid;
  }

  size_t bytes_left() const { return message_.size() - at_; }

 private:
  std::string_view take(size_t count) {
    if (count > bytes_left()) fail("the message is cut short, or is not a PointCloud2");
    return message_.substr(std::exchange(at_, at_ + count), count);
  }

  std::string_view message_;
  size_t at_ = 0;
  bool aligned_;
  bool big_endian_;
};

void read_fields(MessageReader& in, v1::PointCloud& cloud) {
  for (uint32_t left = in.number(); left > 0; --left) {
    v1::PointField& field = *cloud.add_fields();
    field.set_name(in.text());
    field.set_offset(in.number());
    constexpr uint8_t kBool = 11;
    uint8_t type = in.byte();  // The API numbers its other types as ROS does.
    if (type == kBool) type = v1::SCALAR_TYPE_UINT8;
    if (type < v1::SCALAR_TYPE_INT8 || type > v1::SCALAR_TYPE_UINT64) {
      fail("field {} has datatype {}, which PointField does not define", quote(field.name()), type);
    }
    field.set_type(static_cast<v1::ScalarType>(type));
    field.set_count(std::max(in.number(), 1U));
  }
  drop_skipped_fields(cloud);
}

// Some drivers give the same bytes two names, such as rgb and rgba.
void require_little_overlap(const v1::PointCloud& cloud) {
  size_t bytes = 0;
  for (const v1::PointField& field : cloud.fields()) bytes += field_bytes(field);
  if (bytes > size_t{2} * cloud.point_step()) {
    fail("its fields take {} bytes, but a point has {}", bytes, cloud.point_step());
  }
}

CloudFile parse_message(std::string& file, MessageReader in) {
  CloudFile result;
  v1::PointCloud& cloud = result.cloud;
  cloud.mutable_stamp()->set_seconds(in.number());
  const uint32_t nanoseconds = in.number();
  if (nanoseconds >= 1'000'000'000) fail("its stamp is not a time; this may be no PointCloud2");
  cloud.mutable_stamp()->set_nanos(static_cast<int32_t>(nanoseconds));
  cloud.set_frame_id(in.text());
  const uint32_t height = in.number();
  const uint32_t width = in.number();
  set_size(cloud, width, height);
  read_fields(in, cloud);
  const bool big_endian = in.byte() != 0;
  cloud.set_point_step(in.number());
  require_little_overlap(cloud);
  const uint32_t row_step = in.number();
  const size_t data_bytes = in.bytes().size();

  // With one row, drivers often leave row_step at 0 or at an earlier value.
  const size_t packed_row = size_t{cloud.width()} * cloud.point_step();
  const size_t row = cloud.height() > 1 ? std::max<size_t>(row_step, packed_row) : packed_row;
  require_room(data_bytes, point_count(cloud), cloud.point_step());
  if (row > data_bytes / cloud.height()) fail("its rows need more than its {} bytes", data_bytes);
  const size_t start = file.size() - in.bytes_left() - data_bytes;
  for (size_t i = 0; i < cloud.height() && packed_row > 0; ++i) {
    std::memmove(&file[i * packed_row], &file[start + i * row], packed_row);
  }
  file.resize(cloud.height() * packed_row);
  cloud.mutable_buffer()->set_data(std::move(file));

  const CloudView checked(cloud);
  for (const v1::PointField& field : cloud.fields()) {
    if (big_endian) swap_bytes(cloud, field);
  }
  return result;
}

}  // namespace

CloudFile parse_ros2_message(std::string file) {
  // The kind of encapsulation: plain CDR of version 1 or 2, where the odd ones are little-endian.
  constexpr size_t kPrefixBytes = 4;
  if (file.size() < kPrefixBytes || file[0] != 0 || ((file[1] | 1) != 1 && (file[1] | 1) != 7)) {
    fail("not a ROS 2 message in CDR; name a message of ROS 1 .ros1");
  }
  return parse_message(file, {std::string_view(file).substr(kPrefixBytes), true, file[1] % 2 == 0});
}

CloudFile parse_ros1_message(std::string file) {
  MessageReader in(file, false, false);
  in.number();  // the header's sequence number
  return parse_message(file, in);
}

}  // namespace pointserve::io
