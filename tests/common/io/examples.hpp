#pragma once

#include <random>
#include <string>
#include <vector>

#include "pointserve/v1/cloud.pb.h"

// Small files, put together byte by byte from their specifications, for tests and fuzzers.
namespace pointserve::test {

template <typename... Values>
std::string bytes_of(Values... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof(values)) + ...);
}

// Value `k` of a field, for each point.
std::vector<double> column(const v1::PointCloud& cloud, std::string_view name, uint32_t k = 0);

// Fields of any count, and of any type up to `last`, in shuffled order, with gaps between them and
// after each row.
v1::PointCloud random_cloud(std::mt19937& random, v1::ScalarType last = v1::SCALAR_TYPE_UINT64);

std::string npy(const std::string& descr, const std::string& fortran, const std::string& shape,
                const std::string& data);

// With a scale of 0.01 and offsets of 1000, 2000 and 0.
struct Las {
  uint8_t minor_version = 2;
  uint8_t format = 0;
  uint16_t record_bytes = 20;
  std::string records;
  std::string descriptors;  // of extra bytes

  std::string file() const;
};

// Of an extra field with that scale, if it is not 0.
std::string las_descriptor(uint8_t type, const std::string& name, double scale = 0);

enum class Ros { k1, k2, k2BigEndian };

// Two rows of one point, (1, 2, 3) and (4, 5, 6), each followed by padding; in frame "lidar".
std::string point_cloud2(Ros ros);

}  // namespace pointserve::test
