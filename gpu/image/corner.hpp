#pragma once

#include "gpu/image/pyramid.hpp"

namespace pointserve::gpu {

// In its level's coordinates.
struct Corner {
  uint16_t x;
  uint16_t y;
  uint32_t level;
  float score;
};

// Items on the device, ordered by level, then row, then column.
template <class T>
struct Points {
  T* items = nullptr;
  Count count;
};

using Corners = Points<Corner>;

struct CornerSearch {
  uint32_t threshold;
  bool suppress;
  uint32_t border;  // Pixels this near to an edge are left out; at least FAST's radius.

  // How many columns or rows of an image are searched.
  POINTSERVE_HD uint32_t span(uint32_t side) const {
    return greater(side, 2 * border) - 2 * border;
  }
};

}  // namespace pointserve::gpu
