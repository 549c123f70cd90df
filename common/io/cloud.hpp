#pragma once

#include <array>
#include <string_view>

#include "pointserve/v1/cloud.pb.h"

// Clouds in memory: a v1::PointCloud whose buffer holds the bytes inline.
namespace pointserve::io {

using Position = std::array<double, 3>;

size_t point_count(const v1::PointCloud& cloud);
uint32_t value_count(const v1::PointField& field);
size_t field_bytes(const v1::PointField& field);

// Adds a field at the end of the point, and lengthens the point by it.
void append_field(v1::PointCloud& cloud, std::string_view name, v1::ScalarType type,
                  uint64_t count = 1);

// Ignores case. If there is no such field, the error lists those present.
const v1::PointField& find_field(const v1::PointCloud& cloud, std::string_view name);

// The server refuses a cloud whose `time` names a field that has been left out.
void drop_time_without_field(v1::PointCloud& cloud);

// Throws unless `bytes` can hold `points` of at least `point_bytes` each. Readers call it before
// they take memory for what a header promises.
void require_room(size_t bytes, size_t points, size_t point_bytes);

// The points of `layout` that start the last `body_bytes` of a file, in the file's own memory.
std::string take_points(std::string file, size_t body_bytes, const v1::PointCloud& layout);

// Reads the points of a cloud, which must outlive it and have x, y and z.
class CloudView {
 public:
  // Throws if the layout disagrees with the bytes.
  explicit CloudView(const v1::PointCloud& cloud);
  explicit CloudView(v1::PointCloud&&) = delete;

  size_t size() const { return size_; }
  const char* point(size_t index) const;
  double value(size_t index, const v1::PointField& field) const;
  // In the user's coordinates: the origin is added.
  Position position(size_t index) const;
  const std::array<const v1::PointField*, 3>& position_fields() const { return xyz_; }

 private:
  const v1::PointCloud& cloud_;
  size_t size_;
  size_t row_padding_ = 0;
  std::array<const v1::PointField*, 3> xyz_;
};

// The box of the points whose x, y and z are finite; meaningless if there are none.
struct Extent {
  size_t finite = 0;
  Position min{};
  Position max{};
};

Extent measure(const v1::PointCloud& cloud);

}  // namespace pointserve::io
