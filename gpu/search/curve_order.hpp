#pragma once

#include "gpu/cloud/cloud.hpp"

namespace pointserve::gpu {

// The points in order along a Hilbert curve, which keeps near points together. Sets `*bulk` to a
// box that holds most of them, and no stray.
const uint32_t* order_along_curve(Executor& executor, const Cloud& cloud, Box<float>* bulk);

}  // namespace pointserve::gpu
