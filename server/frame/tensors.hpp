#pragma once

#include "pointserve/v1/tensor.pb.h"
#include "server/frame/inputs.hpp"

namespace pointserve::server {

// The bytes of a tensor that must have this shape. Its type must have been checked.
const InputBytes& matrix_bytes(const v1::Tensor& tensor, std::uint64_t rows, std::uint32_t columns,
                               Inputs& inputs);

}  // namespace pointserve::server
