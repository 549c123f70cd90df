#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gpu/image/features.hpp"

// The two image kernels that can use a table, built with each way of reading it.
namespace pointserve::gpu::bench {

struct TableRead {
  std::string name;
  // FAST at threshold 20, with suppression.
  std::function<Points<FastKeypoint>(Executor&, const Image&)> find_corners;
  // Writes the features' descriptors once more. Empty if the pattern cannot be read this way.
  std::function<void(Executor&, const OrbFeatures&)> describe;
};

std::vector<TableRead> table_reads(Device& device, const OrbPattern& pattern);

}  // namespace pointserve::gpu::bench
