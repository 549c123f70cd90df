#include "gpu/sparse/layers.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/sparse/host/convolve.hpp"

#ifdef __CUDACC__
#include "gpu/sparse/cuda/convolve.hpp"
#endif

namespace pointserve::gpu {
namespace {

// Each item is a few consecutive channels of one site, which share their lookups.
constexpr uint32_t kGroup = 4;

struct Pooling {
  const Operand* inputs;
  uint32_t operands;
  Pool kind;
  Ending ending;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t groups = ending.output.width() / kGroup;
    const uint32_t site = item / groups;
    const uint32_t first = item % groups * kGroup;
    float pooled[kGroup] = {};
    uint32_t count = 0;
    for (uint32_t i = 0; i < operands; ++i) {
      const Operand input = inputs[i];
      for (uint32_t tap = 0; tap < input.map.taps; ++tap) {
        const uint32_t neighbor = input.map.of_tap(tap)[site];
        if (neighbor == kNoIndex) continue;
        POINTSERVE_UNROLL
        for (uint32_t c = 0; c < kGroup; ++c) {
          const float value = input.features.get(neighbor, first + c);
          pooled[c] = count == 0 ? value : combine(pooled[c], value);
        }
        ++count;
      }
    }
    const float divisor = kind == Pool::kAverage ? static_cast<float>(greater(count, 1U)) : 1;
    POINTSERVE_UNROLL
    for (uint32_t c = 0; c < kGroup; ++c) ending.store(site, first + c, pooled[c] / divisor);
  }

  // A maximum keeps NaN, as a sum does.
  POINTSERVE_HD float combine(float so_far, float value) const {
    return kind == Pool::kMax && !std::isnan(value) ? greater(so_far, value) : so_far + value;
  }
};

struct Concatenation {
  const Operand* inputs;
  Ending ending;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t site = item / ending.output.width();
    const uint32_t channel = item % ending.output.width();
    ending.store(site, channel, channel < ending.output.channels ? value(site, channel) : 0);
  }

  POINTSERVE_HD float value(uint32_t site, uint32_t channel) const {
    const Operand* input = inputs;
    for (; channel >= input->features.channels; ++input) channel -= input->features.channels;
    return input->features.get(site, channel);
  }
};

}  // namespace

void convolve(Executor& executor, const Weights& weights, const Operand& input,
              const Ending& ending) {
  const Block& block = input.features.precision == Precision::kFp16 ? weights.fp16 : weights.fp32;
  const Convolution layer{block.data(), input, ending};
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::convolve(*executor.program(), layer));
  host::convolve(layer);
}

void pool(Executor& executor, Pool kind, std::span<const Operand> inputs, const Ending& ending) {
  for_each(executor, ending.output.sites.times(ending.output.width() / kGroup),
           Pooling{executor.variables(inputs), static_cast<uint32_t>(inputs.size()), kind, ending});
}

void concatenate(Executor& executor, std::span<const Operand> inputs, const Ending& ending) {
  for_each(executor, ending.output.sites.times(ending.output.width()),
           Concatenation{executor.variables(inputs), ending});
}

}  // namespace pointserve::gpu
