#include "gpu/sparse/weights.hpp"

#include <algorithm>

#include "gpu/sparse/features.hpp"

#ifdef POINTSERVE_HAS_CUDA
#include "gpu/sparse/cuda/convolve.hpp"
#endif

namespace pointserve::gpu {
namespace {

std::vector<float> in_strips(const ConvolutionSpec& spec) {
  const uint32_t taps = spec.window.taps();
  const uint32_t depth = padded_channels(spec.in_channels);
  const uint32_t strips = padded_channels(spec.out_channels) / kStrip;
  std::vector<float> packed(size_t{taps} * strips * depth * kStrip);
  const float* weight = spec.weight.data();
  for (size_t out = 0; out < spec.out_channels; ++out) {
    for (size_t tap = 0; tap < taps; ++tap) {
      float* column = &packed[(tap * strips + out / kStrip) * depth * kStrip + out % kStrip];
      for (size_t in = 0; in < spec.in_channels; ++in) column[in * kStrip] = *weight++;
    }
  }
  return packed;
}

// Kept apart from the weights: folded into them, a large scale could overflow fp16.
std::vector<Affine> fold_affine(const LayerSpec& spec, uint32_t channels) {
  std::vector<Affine> affine(padded_channels(channels));
  for (uint32_t c = 0; c < channels; ++c) {
    double scale = 1;
    double shift = spec.bias.empty() ? 0 : spec.bias[c];
    if (const auto& norm = spec.batch_norm) {
      scale = norm->weight[c] / std::sqrt(norm->variance[c] + norm->epsilon);
      shift = (shift - norm->mean[c]) * scale + norm->bias[c];
    }
    affine[c] = {static_cast<float>(scale), static_cast<float>(shift)};
  }
  return affine;
}

template <class T>
Block upload(Device& device, const std::vector<T>& values) {
  return device.copy_of(std::as_bytes(std::span(values)));
}

}  // namespace

Weights prepare_weights(Device& device, const LayerSpec& spec, uint32_t out_channels) {
  Weights weights{upload(device, fold_affine(spec, out_channels))};
  if (const auto* convolution = std::get_if<ConvolutionSpec>(&spec.kind)) {
    const std::vector<float> strips = in_strips(*convolution);
    weights.fp32 = upload(device, strips);
#ifdef POINTSERVE_HAS_CUDA
    if (device.is_cuda() && std::ranges::all_of(strips, fits_half)) {
      weights.fp16 = upload(device, cuda::in_fragments(strips));
    }
#endif
  }
  return weights;
}

}  // namespace pointserve::gpu
