#include "gpu/sparse/features.hpp"

#include "gpu/primitives/for_each.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace pointserve::gpu {
namespace {

struct Import {
  const std::byte* values;
  ScalarType type;
  const uint32_t* rows;
  Features to;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t site = item / to.width();
    const uint32_t channel = item % to.width();
    float value = 0;
    if (channel < to.channels) {
      const size_t index = size_t{rows != nullptr ? rows[site] : site} * to.channels + channel;
      value = static_cast<float>(Column{0, type}.get(values + index * size_of(type)));
    }
#ifdef __CUDA_ARCH__
    if (to.precision == Precision::kFp16) {
      if (!fits_half(value)) *to.overflow = 1;
      reinterpret_cast<__half*>(to.data)[item] = __float2half(value);
      return;
    }
#endif
    reinterpret_cast<float*>(to.data)[item] = value;
  }
};

struct Export {
  Features from;
  const uint32_t* rows;
  float* values;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t site = item / from.channels;
    const uint32_t channel = item % from.channels;
    const size_t index = size_t{site} * from.width() + channel;
    values[size_t{rows != nullptr ? rows[site] : site} * from.channels + channel] =
        from.precision == Precision::kFp16
            ? half_to_float(reinterpret_cast<const std::uint16_t*>(from.data)[index])
            : reinterpret_cast<const float*>(from.data)[index];
  }
};

}  // namespace

void import_features(Executor& executor, const Voxels& voxels, const Features& to) {
  for_each(executor, to.sites.times(to.width()),
           Import{voxels.features, voxels.feature_type, voxels.rows, to});
}

const float* export_features(Executor& executor, const Features& from, const uint32_t* rows) {
  const Count count = from.sites.times(from.channels);
  auto* values = executor.allocate<float>(count.capacity());
  for_each(executor, count, Export{from, rows, values});
  return values;
}

}  // namespace pointserve::gpu
