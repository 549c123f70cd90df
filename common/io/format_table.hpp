#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "common/io/format.hpp"

namespace pointserve::io {

// What a format holds besides the points, and how else than by default it can be written.
enum Ability : unsigned {
  kGrid = 1,
  kViewpoint = 2,
  kAsText = 4,
  kAsCompressed = 8,
  kDeskewMark = 16
};

struct Format {
  std::string_view ending;
  std::function<CloudFile(std::string file, const Names& columns)> parse;
  // Empty if it is only read.
  std::function<std::string(const v1::PointCloud&, const WriteOptions&, Warnings&)> serialize;
  unsigned abilities = 0;

  bool has(Ability ability) const { return (abilities & ability) != 0; }
};

// The first whose ending a name has is its format.
const std::vector<Format>& cloud_formats();

}  // namespace pointserve::io
