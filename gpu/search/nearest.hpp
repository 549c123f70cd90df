#pragma once

#include "gpu/math/rigid.hpp"
#include "gpu/search/neighbor.hpp"
#include "gpu/search/point_tree.hpp"

namespace pointserve::gpu {

struct Queries {
  const Point* points;
  Count count;
  // On the device: moves each query into the tree's coordinates. Null if they are there already.
  const Rigid<float>* pose = nullptr;

  POINTSERVE_HD Vec3f operator[](uint32_t i) const {
    const Point point = points[i];
    return pose != nullptr ? *pose * point : Vec3f(point);
  }
};

struct NearestSearch {
  static constexpr uint32_t kMaxNeighbors = 32;

  PointTree tree;
  Queries queries;
  uint32_t k;
  float max_squared_distance;
  // k for each query, the nearest first, and then kNoIndex if there are fewer.
  uint32_t* indices;
};

// Exact, with ties going to the lower index.
void find_nearest(Executor& executor, const NearestSearch& search);

}  // namespace pointserve::gpu
