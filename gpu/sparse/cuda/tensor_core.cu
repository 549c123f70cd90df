// A sparse convolution as an implicit matrix product. Each warp owns 32 output sites and up to 64
// of their channels, and walks the taps at which any of those sites has a neighbour.
//
// Operands go from global memory straight into the registers that mma reads, with no staging and no
// barrier. A product's inner and column orders are arbitrary if both sides agree, so they are
// chosen to give each lane consecutive channels, and the weights are stored to match.

#include "gpu/sparse/cuda/tensor_core.hpp"

#include <cuda_fp16.h>

#include "gpu/runtime/cuda/kernel.cuh"

namespace pointserve::gpu::cuda {
namespace {

constexpr uint32_t kWarps = 4;
constexpr uint32_t kSites = 32;  // Two mma tiles of 16 rows.

// Input channels in one step of the loop, and output channels in one warp's tile.
struct Tiling {
  uint32_t depth;
  uint32_t width;
};

Tiling tiling_for(uint32_t in_width, uint32_t out_width) {
  return {in_width == 16 ? 16U : 32U, out_width % 64 == 0 ? 64U : out_width == 16 ? 16U : 32U};
}

template <uint32_t kWords>
struct alignas(kWords >= 4 ? 16 : 8) Words {
  uint32_t at[kWords];
};

// sum (16x8) += a (16x16) b (16x8). `top` and `bottom` are this lane's parts of rows g and g + 8.
__device__ __forceinline__ void multiply_add(float (&sum)[4], const uint32_t* top,
                                             const uint32_t* bottom, const uint32_t* b) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(top[0]), "r"(bottom[0]), "r"(top[1]), "r"(bottom[1]), "r"(b[0]), "r"(b[1]));
#else
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(top[half]), "r"(bottom[half]), "r"(b[half]));
  }
#endif
}

// Lane 4g + t holds, of sites g, g + 8, g + 16 and g + 24, quarter t of the input channels of a
// step and quarter t of the output channels of the tile.
template <uint32_t kDepth, uint32_t kWidth>
class WarpTile {
 public:
  using Neighbors = uint32_t[kSites][kWarp + 1];  // Padded against bank conflicts.

  __device__ WarpTile(const Convolution& layer, Neighbors& neighbors, uint32_t first_site,
                      uint32_t sites, uint32_t tile)
      : layer_(layer), neighbors_(neighbors), first_site_(first_site), sites_(sites), tile_(tile) {}

  __device__ void run() {
    for (uint32_t first_tap = 0; first_tap < layer_.taps; first_tap += kWarp) {
      taps_ = stage_neighbors(first_tap);
      if (taps_ == 0) continue;
      // Two sets of operands take turns, so that one is loading while the other is multiplied.
      Operands even;
      Operands odd;
      load_next(even, first_tap);
      for (;;) {
        const bool has_odd = load_next(odd, first_tap);
        multiply(even);
        if (!has_odd) break;
        const bool has_even = load_next(even, first_tap);
        multiply(odd);
        if (!has_even) break;
      }
    }
    store();
  }

 private:
  static constexpr uint32_t kColumns = kWidth / 8;  // mma tiles across.
  using Fragment = Words<kDepth / 8>;

  struct Operands {
    Fragment inputs[kSites / 8];
    Fragment weights[kColumns];
  };

  // Returns the taps, of the next 32, at which some site has a neighbour.
  __device__ uint32_t stage_neighbors(uint32_t first_tap) {
    const uint32_t tap = first_tap + lane_id();
    const uint32_t* column = layer_.neighbors + size_t{first_site_} * layer_.taps + tap;
    uint32_t rows[kSites];
#pragma unroll
    for (uint32_t site = 0; site < kSites; ++site) {
      rows[site] =
          tap < layer_.taps && site < sites_ ? __ldcg(column + site * layer_.taps) : kNoIndex;
    }
    __syncwarp();
    uint32_t all = kNoIndex;
#pragma unroll
    for (uint32_t site = 0; site < kSites; ++site) {
      neighbors_[site][lane_id()] = rows[site];
      all &= rows[site];
    }
    __syncwarp();
    return __ballot_sync(kAllLanes, all != kNoIndex);
  }

  __device__ bool load_next(Operands& operands, uint32_t first_tap) {
    if (taps_ == 0) return false;
    const uint32_t tap = __ffs(taps_) - 1;
    const uint32_t steps = layer_.input.width() / kDepth;
    const auto* inputs = reinterpret_cast<const Fragment*>(layer_.input.data);
    const auto* weights = reinterpret_cast<const Fragment*>(layer_.weights);
    __builtin_assume(__isGlobal(inputs));
    __builtin_assume(__isGlobal(weights));
#pragma unroll
    for (uint32_t i = 0; i < kSites / 8; ++i) {
      const uint32_t row = neighbors_[8 * i + lane_id() / 4][tap];
      operands.inputs[i] = {};
      if (row != kNoIndex)
        operands.inputs[i] = inputs[(size_t{row} * steps + step_) * 4 + lane_id() % 4];
    }
    weights +=
        ((tile_ * layer_.taps + first_tap + tap) * steps + step_) * kColumns * kWarp + lane_id();
#pragma unroll
    for (uint32_t j = 0; j < kColumns; ++j) operands.weights[j] = weights[j * kWarp];

    if (++step_ == steps) {
      step_ = 0;
      taps_ &= taps_ - 1;
    }
    return true;
  }

  __device__ void multiply(const Operands& operands) {
#pragma unroll
    for (uint32_t k = 0; k < kDepth / 8; k += 2) {
#pragma unroll
      for (uint32_t j = 0; j < kColumns; ++j) {
#pragma unroll
        for (uint32_t m = 0; m < 2; ++m) {
          multiply_add(sums_[m][j], operands.inputs[2 * m].at + k,
                       operands.inputs[2 * m + 1].at + k, operands.weights[j].at + k);
        }
      }
    }
  }

  __device__ void store() const {
    const uint32_t channel = tile_ * kWidth + lane_id() % 4 * (kWidth / 4);
    Words<kColumns> rows[kSites / 8];
    bool fits = true;
#pragma unroll
    for (uint32_t i = 0; i < kSites / 8; ++i) {
#pragma unroll
      for (uint32_t j = 0; j < kColumns; ++j) {
        const float* pair = sums_[i / 2][j] + i % 2 * 2;
        const float low = layer_.activate(pair[0], channel + 2 * j);
        const float high = layer_.activate(pair[1], channel + 2 * j + 1);
        fits &= 8 * i + lane_id() / 4 >= sites_ || (fits_half(low) && fits_half(high));
        rows[i].at[j] = bits_as<uint32_t>(__half2_raw(__floats2half2_rn(low, high)));
      }
    }
    auto* output = reinterpret_cast<__half*>(layer_.output.data) + channel;
#pragma unroll
    for (uint32_t i = 0; i < kSites / 8; ++i) {
      const uint32_t site = 8 * i + lane_id() / 4;
      if (site >= sites_) continue;
      *reinterpret_cast<Words<kColumns>*>(output + size_t{first_site_ + site} *
                                                       layer_.output.width()) = rows[i];
    }
    if (!fits) *layer_.output.overflow = 1;
  }

  const Convolution& layer_;
  Neighbors& neighbors_;
  uint32_t first_site_;
  uint32_t sites_;
  uint32_t tile_;
  uint32_t taps_ = 0;  // Those still to do.
  uint32_t step_ = 0;
  float sums_[2][kColumns][4] = {};
};

template <uint32_t kDepth, uint32_t kWidth>
__global__ void __launch_bounds__(kWarps* kWarp) convolve_kernel(const Convolution* arguments) {
  using Tile = WarpTile<kDepth, kWidth>;
  __shared__ typename Tile::Neighbors neighbors[kWarps];
  const Convolution layer = enter(arguments);
  const uint32_t sites = layer.output.sites.get();
  const uint32_t tiles = layer.output.width() / kWidth;
  const uint32_t jobs = ceil_div(sites, kSites) * tiles;
  for (uint32_t job = thread_in_grid() / kWarp; job < jobs; job += gridDim.x * kWarps) {
    const uint32_t first = job / tiles * kSites;
    Tile(layer, neighbors[threadIdx.x / kWarp], first, min(kSites, sites - first), job % tiles)
        .run();
  }
}

template <uint32_t kDepth>
auto kernel_of_width(uint32_t width) {
  return width == 16   ? convolve_kernel<kDepth, 16>
         : width == 32 ? convolve_kernel<kDepth, 32>
                       : convolve_kernel<kDepth, 64>;
}

}  // namespace

std::vector<std::uint16_t> in_fragments(const ConvolutionSpec& spec) {
  const uint32_t in_width = padded_channels(spec.in_channels);
  const uint32_t out_width = padded_channels(spec.out_channels);
  const auto [depth, width] = tiling_for(in_width, out_width);
  std::vector<std::uint16_t> packed;
  const auto add_step = [&, depth = depth, width = width](uint32_t out, uint32_t tap, uint32_t in) {
    for (uint32_t j = 0; j < width / 8; ++j) {
      for (uint32_t lane = 0; lane < kWarp; ++lane) {
        // Lane 4g + t supplies column g of mma tile j, whose sums reach lanes with t = g / 2.
        const uint32_t g = lane / 4;
        const uint32_t column = out + g / 2 * (width / 4) + 2 * j + g % 2;
        for (uint32_t k = 0; k < depth / 4; ++k) {
          const float weight = spec.weight_at(column, tap, in + lane % 4 * (depth / 4) + k);
          packed.push_back(__half_raw(__float2half(weight)).x);
        }
      }
    }
  };
  for (uint32_t out = 0; out < out_width; out += width) {
    for (uint32_t tap = 0; tap < spec.window.taps(); ++tap) {
      for (uint32_t in = 0; in < in_width; in += depth) add_step(out, tap, in);
    }
  }
  return packed;
}

void convolve(Program& program, const Convolution& layer) {
  const auto [depth, width] = tiling_for(layer.input.width(), layer.output.width());
  const size_t jobs =
      size_t{ceil_div(layer.output.sites.capacity(), kSites)} * (layer.output.width() / width);
  program.launch(depth == 16 ? kernel_of_width<16>(width) : kernel_of_width<32>(width),
                 {program.blocks_for(ceil_div(jobs, kWarps), 4), kWarps * kWarp}, layer);
}

}  // namespace pointserve::gpu::cuda
