#pragma once

#include "gpu/cloud/cloud.hpp"

namespace pointserve::gpu {

// Copies chosen points of one cloud to the next, along with what is tracked for each.
struct PointCopier {
  struct Tag {
    const uint32_t* from;  // Null if each point's value is its own index.
    uint32_t* to;          // Null if the tag is not tracked.

    POINTSERVE_HD void copy(uint32_t i, uint32_t rank) const {
      if (to != nullptr) to[rank] = from != nullptr ? from[i] : i;
    }
  };

  Rows rows;
  std::byte* output;
  uint32_t output_stride;
  Tag input_index;
  Tag curve_rank;

  // Returns the new row. Any fields that it has gained are the caller's to fill.
  POINTSERVE_HD std::byte* operator()(uint32_t i, uint32_t rank) const {
    input_index.copy(i, rank);
    curve_rank.copy(i, rank);
    std::byte* row = output + size_t{rank} * output_stride;
    rows.copy_to(i, row, output_stride);
    for (uint32_t gap = rows.stride; gap % 4 != 0 && gap < output_stride; ++gap) row[gap] = {};
    return row;
  }
};

// The memory for a step's output, which is some of its input's points in their order.
// Make it before any Scratch.
class Subset {
 public:
  Subset(Executor& executor, const Cloud& input) : Subset(executor, input, input.layout) {}
  // `layout` comes from the input's by Layout::with.
  Subset(Executor& executor, const Cloud& input, const Layout& layout);

  const PointCopier& copier() const { return copier_; }
  Cloud cloud(Count size) const;

 private:
  Cloud cloud_;
  PointCopier copier_;
};

}  // namespace pointserve::gpu
