#pragma once

#include "gpu/sparse/voxels.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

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

// A row of values for each site. Only a GPU keeps them in fp16.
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

  POINTSERVE_HD float get(uint32_t site, uint32_t channel) const {
    const size_t at = size_t{site} * width() + channel;
#ifdef __CUDA_ARCH__
    if (precision == Precision::kFp16) return __half2float(reinterpret_cast<__half*>(data)[at]);
#endif
    return reinterpret_cast<float*>(data)[at];
  }

  POINTSERVE_HD void set(uint32_t site, uint32_t channel, float value) const {
    const size_t at = size_t{site} * width() + channel;
#ifdef __CUDA_ARCH__
    if (precision == Precision::kFp16) {
      if (!fits_half(value)) *overflow = 1;
      reinterpret_cast<__half*>(data)[at] = __float2half(value);
      return;
    }
#endif
    reinterpret_cast<float*>(data)[at] = value;
  }
};

// Converts a network's input.
void import_features(Executor& executor, const Voxels& voxels, const Features& to);

// In the user's coordinates.
const Site* export_coords(Executor& executor, const Sites& sites);

// As packed float32. Site i goes to row `rows[i]`, or row i if that is null.
const float* export_features(Executor& executor, const Features& from, const uint32_t* rows);

// As float32 [batches, channels, z, y, x]. Throws LimitExceeded above 2^31 values.
const float* export_dense(Executor& executor, const Features& from, const Sites& sites);

}  // namespace pointserve::gpu
