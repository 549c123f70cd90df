#pragma once

#include "gpu/sparse/features.hpp"
#include "gpu/sparse/weights.hpp"

// The arithmetic of each kind of layer. Each output site gathers its own inputs in a fixed order,
// so results are repeatable and need no atomics.

namespace pointserve::gpu {

// What ends every layer, fused into its kernel.
struct Ending {
  const Affine* affine;
  Features residual;  // Its data is null if there is none.
  float negative_slope;
  Features output;

  // NaN stays NaN, as in PyTorch, so ReLU hides no overflow.
  POINTSERVE_HD float apply(float value, Affine own, float skipped) const {
    value = value * own.scale + own.shift + skipped;
    return value < 0 ? (negative_slope == 0 ? 0 : value * negative_slope) : value;
  }

  POINTSERVE_HD void store(uint32_t site, uint32_t channel, float value) const {
    const float skipped = residual.data != nullptr ? residual.get(site, channel) : 0;
    output.set(site, channel, apply(value, affine[channel], skipped));
  }
};

// An input of a layer, and for a convolution or pooling which of its sites feed which outputs.
struct Operand {
  Features features;
  NeighborMap map;
};

struct Convolution {
  const std::byte* weights;  // Those of the features' precision.
  Operand input;
  Ending ending;
};

void convolve(Executor& executor, const Weights& weights, const Operand& input,
              const Ending& ending);

// Over the neighbours in every operand.
void pool(Executor& executor, Pool kind, std::span<const Operand> inputs, const Ending& ending);

// Of one operand, it is the ending alone.
void concatenate(Executor& executor, std::span<const Operand> inputs, const Ending& ending);

}  // namespace pointserve::gpu
