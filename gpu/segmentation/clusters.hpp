#pragma once

#include <limits>

#include "gpu/filters/step.hpp"

namespace pointserve::gpu {

struct Clusters {
  static constexpr size_t kAddedBytes = sizeof(uint32_t);

  double tolerance = 0;
  uint32_t min_size = 0;
  uint32_t max_size = std::numeric_limits<uint32_t>::max();
};

struct Cluster {
  uint32_t size;
  Box<double> box;
};

struct ClustersReport {
  uint32_t count = 0;
  std::vector<Cluster> largest;
};

Filtered apply(Executor& executor, const Cloud& cloud, const Clusters& step);

}  // namespace pointserve::gpu
