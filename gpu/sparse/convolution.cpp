#include "gpu/sparse/convolution.hpp"

#include "gpu/primitives/for_each.hpp"

#ifdef __CUDACC__
#include "gpu/sparse/cuda/tensor_core.hpp"
#endif

namespace pointserve::gpu {
namespace {

// Plain float32, on either executor: one strip of one site's channels.
struct ConvolveStrip {
  static constexpr uint32_t kWidth = 16;

  struct alignas(16) Strip {
    float at[kWidth];
  };

  Convolution layer;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t strips = layer.output.width() / kWidth;
    const uint32_t strip = item % strips;
    const uint32_t channels = layer.input.channels;
    const uint32_t* neighbors = layer.neighbors + size_t{item / strips} * layer.taps;

    Strip sum{};
    for (uint32_t tap = 0; tap < layer.taps; ++tap) {
      if (neighbors[tap] == kNoIndex) continue;
      const float* input = reinterpret_cast<const float*>(layer.input.data) +
                           size_t{neighbors[tap]} * layer.input.width();
      const Strip* weights =
          reinterpret_cast<const Strip*>(layer.weights) + (size_t{tap} * strips + strip) * channels;
      for (uint32_t c = 0; c < channels; ++c) {
        const Strip weight = weights[c];
        POINTSERVE_UNROLL
        for (uint32_t k = 0; k < kWidth; ++k) sum.at[k] += input[c] * weight.at[k];
      }
    }
    POINTSERVE_UNROLL
    for (uint32_t k = 0; k < kWidth; ++k) sum.at[k] = layer.activate(sum.at[k], strip * kWidth + k);
    reinterpret_cast<Strip*>(layer.output.data)[item] = sum;
  }
};

std::vector<float> in_strips(const ConvolutionSpec& spec) {
  std::vector<float> packed;
  for (uint32_t tap = 0; tap < spec.window.taps(); ++tap) {
    for (uint32_t first = 0; first < padded_channels(spec.out_channels);
         first += ConvolveStrip::kWidth) {
      for (uint32_t in = 0; in < spec.in_channels; ++in) {
        for (uint32_t k = 0; k < ConvolveStrip::kWidth; ++k) {
          packed.push_back(spec.weight_at(first + k, tap, in));
        }
      }
    }
  }
  return packed;
}

// Kept apart from the weights: folded into them, a large scale could overflow fp16.
std::vector<Affine> fold_affine(const ConvolutionSpec& spec) {
  std::vector<Affine> affine(padded_channels(spec.out_channels));
  for (uint32_t c = 0; c < spec.out_channels; ++c) {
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

ConvolutionWeights prepare_weights(Device& device, const ConvolutionSpec& spec) {
  ConvolutionWeights weights{spec.window.taps(),
                             spec.relu,
                             upload(device, in_strips(spec)),
                             {},
                             upload(device, fold_affine(spec))};
#ifdef __CUDACC__
  if (device.is_cuda() && std::ranges::all_of(spec.weight, fits_half)) {
    weights.fp16 = upload(device, cuda::in_fragments(spec));
  }
#endif
  return weights;
}

void convolve(Executor& executor, const ConvolutionWeights& weights, const uint32_t* neighbors,
              const Features& input, const Features& output) {
  const bool half = input.precision == Precision::kFp16;
  const Convolution layer{half ? weights.fp16.data() : weights.fp32.data(),
                          reinterpret_cast<const Affine*>(weights.affine.data()),
                          neighbors,
                          weights.taps,
                          weights.relu,
                          input,
                          output};
  if (half) {
    POINTSERVE_RETURN_IF_CUDA(executor, cuda::convolve(*executor.program(), layer));
  }
  for_each(executor, output.sites.times(output.width() / ConvolveStrip::kWidth),
           ConvolveStrip{layer});
}

}  // namespace pointserve::gpu
