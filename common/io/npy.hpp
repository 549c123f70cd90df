#pragma once

#include <filesystem>
#include <string>

#include "pointserve/v1/tensor.pb.h"

// NumPy's .npy files of numbers. A tensor in memory holds its bytes inline.
namespace pointserve::io {

// The result is little-endian and row-major, whatever the file is.
v1::Tensor parse_npy(std::string file);
v1::Tensor read_npy(const std::filesystem::path& path);

std::string serialize_npy(const v1::Tensor& tensor);

// int64 becomes int32, if every value fits, and float64 float32. Other types are left as they are.
v1::Tensor narrow_to_32_bits(v1::Tensor tensor);

}  // namespace pointserve::io
