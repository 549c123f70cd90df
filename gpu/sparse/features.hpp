#pragma once

#include "gpu/sparse/voxels.hpp"

namespace pointserve::gpu {

enum class Precision { kFp16, kFp32 };

// False for NaN too.
POINTSERVE_HD bool fits_half(float value) {
  return std::abs(value) <= 65504;
}

// Rows are padded with zeros to a width that the kernels' tiles divide.
POINTSERVE_HD constexpr uint32_t padded_channels(uint32_t channels) {
  return channels <= 16 ? 16 : round_up(channels, 32);
}

// A row of values for each site.
struct Features {
  std::byte* data;
  Count sites;
  uint32_t channels;
  Precision precision;
  uint32_t* overflow;  // Set by whatever is given a value that fp16 cannot hold.

  POINTSERVE_HD uint32_t width() const { return padded_channels(channels); }
  size_t bytes() const {
    return size_t{sites.capacity()} * width() * (precision == Precision::kFp16 ? 2 : 4);
  }
};

// Converts a network's input.
void import_features(Executor& executor, const Voxels& voxels, const Features& to);

// As packed float32. Site i goes to row `rows[i]`, or row i if that is null.
const float* export_features(Executor& executor, const Features& from, const uint32_t* rows);

}  // namespace pointserve::gpu
