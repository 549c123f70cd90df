#pragma once

// A sparse convolution as an implicit matrix product. A block owns a tile of output sites and
// channels, and walks the taps at which any of those sites has a neighbour. Gathered inputs and
// their weights pass through a ring of stages in shared memory, loaded ahead of their use.

#include <cuda_pipeline_primitives.h>

#include "gpu/sparse/cuda/warp_product.cuh"

namespace pointserve::gpu::cuda::convolution {

inline constexpr uint32_t kTapsAtOnce = 27;

// Zeros, unless `present`. From Ampere on, the copy goes on in the background.
__device__ __forceinline__ void start_copy(Chunk* to, const Chunk* from, bool present) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                   static_cast<uint32_t>(__cvta_generic_to_shared(to))),
               "l"(from), "r"(present ? 16 : 0)
               : "memory");
#else
  *to = present ? *from : Chunk{};
#endif
}

// A place in the inner dimension, which is the slices of each tap that is not empty.
struct Cursor {
  uint32_t taps;  // A bit for this tap and each later one.
  uint32_t slice = 0;

  __device__ bool ended() const { return taps == 0; }
  __device__ uint32_t tap() const { return ended() ? 0 : __ffs(taps) - 1; }
  __device__ void advance(uint32_t steps, uint32_t slices) {
    for (slice += steps; slice >= slices; slice -= slices) taps &= taps - 1;
  }
};

struct Tiling {
  uint32_t sites;
  uint32_t width;       // In channels.
  uint32_t warp_width;  // Each warp has kWarpSites sites and this many channels.
  uint32_t slices;      // In a stage.
  uint32_t stages;
};

template <class Product, Tiling kTiling>
class Tile {
  static constexpr uint32_t kSites = kTiling.sites;
  static constexpr uint32_t kSlices = kTiling.slices;
  static constexpr uint32_t kStages = kTiling.stages;
  static constexpr uint32_t kRowChunks = kSlices * kSliceChunks;
  static constexpr uint32_t kWeightChunks = kTiling.width * kSliceChunks;
  static constexpr uint32_t kWarpStrips = kTiling.warp_width / kStrip;
  static constexpr uint32_t kWarpsAcross = kTiling.width / kTiling.warp_width;

 public:
  static constexpr uint32_t kThreads = kSites * kWarpsAcross;

  struct Stage {
    Chunk inputs[kSites][kRowChunks];
    Chunk weights[kSlices][kWeightChunks];
  };

  struct Shared {
    Stage stages[kStages];
    uint32_t neighbors[kTapsAtOnce][kSites];
    uint32_t taps_of_warp[kThreads / kWarp];
  };

  __device__ static void run_all(const Convolution& layer, Shared& shared) {
    const uint32_t sites = layer.ending.output.sites.get();
    const uint32_t across = layer.ending.output.width() / kTiling.width;
    for (uint32_t job = blockIdx.x; job < ceil_div(sites, kSites) * across; job += gridDim.x) {
      Tile tile(layer, shared, sites, job / across * kSites, job % across * kTiling.width);
      for (uint32_t tap = 0; tap < layer.input.map.taps; tap += kTapsAtOnce) tile.add_taps(tap);
      tile.store();
    }
  }

 private:
  using Value = typename Product::Value;

  __device__ Tile(const Convolution& layer, Shared& shared, uint32_t sites, uint32_t first_site,
                  uint32_t first_channel)
      : layer_(layer),
        shared_(shared),
        sites_(sites),
        first_site_(first_site),
        first_channel_(first_channel),
        slices_(layer.input.features.width() * sizeof(Value) / (kSliceChunks * sizeof(Chunk))) {}

  __device__ static uint32_t warp_site() { return threadIdx.x % kSites / kWarp * kWarpSites; }
  __device__ static uint32_t warp_strip() { return threadIdx.x / kSites * kWarpStrips; }

  // Chunks are shuffled within their row, so that the same chunk of eight rows covers every bank.
  __device__ static Chunk* input_at(Stage& stage, uint32_t site, uint32_t chunk) {
    return &stage.inputs[site][chunk ^ (site / (8 / kRowChunks) % kRowChunks)];
  }

  __device__ void add_taps(uint32_t first_tap) {
    const uint32_t taps = stage_neighbors(first_tap);
    const uint32_t steps = ceil_div(__popc(taps) * slices_, kSlices);
    Cursor inputs{taps};
    Cursor weights{taps};
    inputs.advance(threadIdx.x % kRowChunks / kSliceChunks, slices_);
    weights.advance(threadIdx.x / (kThreads / kSlices), slices_);
    const auto load = [&](uint32_t step) {
      if (step < steps) {
        load_inputs(shared_.stages[step % kStages], inputs);
        load_weights(shared_.stages[step % kStages], weights, first_tap);
      }
      __pipeline_commit();
    };

    for (uint32_t step = 0; step + 1 < kStages; ++step) load(step);
    for (uint32_t step = 0; step < steps; ++step) {
      __pipeline_wait_prior(kStages - 2);
      __syncthreads();  // This step's stage is full, and the last step's is free.
      load(step + kStages - 1);
      multiply(shared_.stages[step % kStages]);
    }
  }

  // Returns a bit for each of the next taps at which some site has a neighbour.
  __device__ uint32_t stage_neighbors(uint32_t first_tap) {
    constexpr uint32_t kEach = ceil_div(kTapsAtOnce, kWarpsAcross);
    const NeighborMap& map = layer_.input.map;
    const uint32_t site = threadIdx.x % kSites;
    const auto tap_of = [](uint32_t i) { return i * kWarpsAcross + threadIdx.x / kSites; };
    const uint32_t count =
        first_site_ + site < sites_ ? lesser(map.taps - first_tap, kTapsAtOnce) : 0;
    uint32_t found[kEach];
#pragma unroll
    for (uint32_t i = 0; i < kEach; ++i) {
      found[i] = tap_of(i) < count ? __ldcg(map.of_tap(first_tap + tap_of(i)) + first_site_ + site)
                                   : kNoIndex;
    }
    __syncthreads();
    uint32_t taps = 0;
#pragma unroll
    for (uint32_t i = 0; i < kEach; ++i) {
      if (tap_of(i) < kTapsAtOnce) shared_.neighbors[tap_of(i)][site] = found[i];
      if (__any_sync(kAllLanes, found[i] != kNoIndex)) taps |= 1U << tap_of(i);
    }
    if (lane_id() == 0) shared_.taps_of_warp[threadIdx.x / kWarp] = taps;
    __syncthreads();
#pragma unroll
    for (const uint32_t others : shared_.taps_of_warp) taps |= others;
    return taps;
  }

  __device__ void load_inputs(Stage& stage, Cursor& cursor) const {
    constexpr uint32_t kRows = kThreads / kRowChunks;
    static_assert(kSites % kRows == 0);
    const uint32_t chunk = threadIdx.x % kRowChunks;
    const Chunk* column = reinterpret_cast<const Chunk*>(layer_.input.features.data) +
                          cursor.slice * kSliceChunks + chunk % kSliceChunks;
    uint32_t rows[kSites / kRows];
#pragma unroll
    for (uint32_t i = 0; i < kSites / kRows; ++i) {
      rows[i] = shared_.neighbors[cursor.tap()][i * kRows + threadIdx.x / kRowChunks];
    }
#pragma unroll
    for (uint32_t i = 0; i < kSites / kRows; ++i) {
      const bool present = rows[i] != kNoIndex && !cursor.ended();
      start_copy(input_at(stage, i * kRows + threadIdx.x / kRowChunks, chunk),
                 column + size_t{present ? rows[i] : 0} * (slices_ * kSliceChunks), present);
    }
    cursor.advance(kSlices, slices_);
  }

  __device__ void load_weights(Stage& stage, Cursor& cursor, uint32_t first_tap) const {
    constexpr uint32_t kTeam = kThreads / kSlices;  // The threads that share a slice.
    const uint32_t strip =
        ((first_tap + cursor.tap()) * layer_.ending.output.width() + first_channel_) / kStrip;
    const Chunk* from = reinterpret_cast<const Chunk*>(layer_.weights) +
                        size_t{strip * slices_ + cursor.slice} * kStripChunks;
#pragma unroll
    for (uint32_t first = 0; first < kWeightChunks; first += kTeam) {
      const uint32_t i = first + threadIdx.x % kTeam;
      if (kWeightChunks % kTeam != 0 && i >= kWeightChunks) break;
      start_copy(&stage.weights[threadIdx.x / kTeam][i],
                 from + i / kStripChunks * slices_ * kStripChunks + i % kStripChunks,
                 !cursor.ended());
    }
    cursor.advance(kSlices, slices_);
  }

  __device__ void multiply(Stage& stage) {
#pragma unroll
    for (uint32_t slice = 0; slice < kSlices; ++slice) {
      const auto input = [&](uint32_t site, uint32_t half) {
        return input_at(stage, warp_site() + site, slice * kSliceChunks + half);
      };
      Product::add(sums_, input, stage.weights[slice] + warp_strip() * kStripChunks);
    }
  }

  __device__ void store() const {
    const Ending& ending = layer_.ending;
    const auto* residual = reinterpret_cast<const Value*>(ending.residual.data);
    auto* output = reinterpret_cast<Value*>(ending.output.data);
    const uint32_t first_site = first_site_ + warp_site() + lane_id() / 4;
    bool fits = true;
#pragma unroll
    for (uint32_t s = 0; s < kWarpStrips; ++s) {
      const uint32_t channel = first_channel_ + (warp_strip() + s) * kStrip + lane_id() % 4 * 4;
      const auto at = [&](uint32_t i) {
        return size_t{first_site + 8 * i} * ending.output.width() + channel;
      };
      // Every load comes before the first store, which the compiler cannot move them past.
      const Affine* from = ending.affine + channel;
      const Affine affine[] = {from[0], from[1], from[2], from[3]};
      float4 skipped[kLaneSites] = {};
#pragma unroll
      for (uint32_t i = 0; i < kLaneSites; ++i) {
        if (residual != nullptr && first_site + 8 * i < sites_) {
          skipped[i] = Product::load(residual + at(i));
        }
      }
#pragma unroll
      for (uint32_t i = 0; i < kLaneSites; ++i) {
        if (first_site + 8 * i >= sites_) continue;
        const float* sums = sums_[i][s];
        fits &= Product::store(output + at(i), {ending.apply(sums[0], affine[0], skipped[i].x),
                                                ending.apply(sums[1], affine[1], skipped[i].y),
                                                ending.apply(sums[2], affine[2], skipped[i].z),
                                                ending.apply(sums[3], affine[3], skipped[i].w)});
      }
    }
    if (!fits) *ending.output.overflow = 1;
  }

  const Convolution& layer_;
  Shared& shared_;
  uint32_t sites_;
  uint32_t first_site_;
  uint32_t first_channel_;
  uint32_t slices_;  // Of each tap.
  LaneSums<kWarpStrips> sums_ = {};
};

}  // namespace pointserve::gpu::cuda::convolution
