// A thread owns a block of output sites and sums into their rows. For each tap it lists the pairs
// that exist and multiplies them a few at a time, with their sums in vector registers.

#include "gpu/sparse/host/convolve.hpp"

#include <algorithm>

#include "gpu/runtime/host/parallel.hpp"
#include "gpu/runtime/host/vectorised.hpp"

namespace pointserve::gpu::host {
namespace {

constexpr uint32_t kBlockSites = 256;
constexpr uint32_t kPairsAtOnce = 6;  // Twelve of AVX2's sixteen registers.

using HalfStrip [[gnu::vector_size(kStrip / 2 * sizeof(float)), gnu::may_alias]] = float;

struct Pair {
  const float* input;
  float* output;
};

template <uint32_t kPairs>
POINTSERVE_HD void multiply_add(const Convolution& layer, const Pair* pairs, uint32_t tap,
                                uint32_t strip) {
  const Features& input = layer.input.features;
  const size_t strips = layer.ending.output.width() / kStrip;
  const auto* weights = reinterpret_cast<const HalfStrip*>(layer.weights) +
                        (tap * strips + strip) * input.width() * 2;
  const auto sums_of = [&](uint32_t p) {
    return reinterpret_cast<HalfStrip*>(pairs[p].output + strip * kStrip);
  };

  HalfStrip low[kPairs];
  HalfStrip high[kPairs];
  for (uint32_t p = 0; p < kPairs; ++p) {
    low[p] = sums_of(p)[0];
    high[p] = sums_of(p)[1];
  }
  for (size_t c = 0; c < input.channels; ++c) {
    for (uint32_t p = 0; p < kPairs; ++p) {
      low[p] += pairs[p].input[c] * weights[2 * c];
      high[p] += pairs[p].input[c] * weights[2 * c + 1];
    }
  }
  for (uint32_t p = 0; p < kPairs; ++p) {
    sums_of(p)[0] = low[p];
    sums_of(p)[1] = high[p];
  }
}

POINTSERVE_VECTORISED void convolve_block(const Convolution& shared, uint32_t begin, uint32_t end) {
  const Convolution layer = shared;  // A copy that the stores cannot alias.
  const auto* inputs = reinterpret_cast<const float*>(layer.input.features.data);
  auto* outputs = reinterpret_cast<float*>(layer.ending.output.data);
  const size_t depth = layer.input.features.width();
  const size_t width = layer.ending.output.width();
  std::fill(outputs + begin * width, outputs + end * width, 0.0F);

  Pair pairs[kBlockSites];
  for (uint32_t tap = 0; tap < layer.input.map.taps; ++tap) {
    const uint32_t* neighbors = layer.input.map.of_tap(tap);
    uint32_t count = 0;
    for (uint32_t site = begin; site < end; ++site) {
      const bool fed = neighbors[site] != kNoIndex;
      pairs[count] = {inputs + (fed ? neighbors[site] : 0) * depth, outputs + site * width};
      count += fed ? 1 : 0;
    }
    for (uint32_t strip = 0; strip < width / kStrip; ++strip) {
      uint32_t p = 0;
      for (; p + kPairsAtOnce <= count; p += kPairsAtOnce) {
        multiply_add<kPairsAtOnce>(layer, pairs + p, tap, strip);
      }
      for (; p + 2 <= count; p += 2) multiply_add<2>(layer, pairs + p, tap, strip);
      if (p < count) multiply_add<1>(layer, pairs + p, tap, strip);
    }
  }

  for (uint32_t site = begin; site < end; ++site) {
    for (uint32_t c = 0; c < width; ++c) layer.ending.store(site, c, outputs[site * width + c]);
  }
}

}  // namespace

void convolve(const Convolution& layer) {
  parallel_chunks(
      layer.ending.output.sites.get(), kBlockSites,
      [&](uint32_t /*block*/, uint32_t begin, uint32_t end) { convolve_block(layer, begin, end); });
}

}  // namespace pointserve::gpu::host
