#pragma once

#include <cuda_fp16.h>

#include "gpu/runtime/cuda/kernel.cuh"
#include "gpu/sparse/layers.hpp"

// One warp's part of a matrix product, from operands in shared memory, in either precision.
//
// The inner dimension goes in slices of 32 bytes: 16 channels in fp16, or 8 in fp32. Lane 4g + t
// holds, for the warp's sites g, g + 8, g + 16 and g + 24, quarter t of each strip of channels.

namespace pointserve::gpu::cuda {

using Chunk = uint4;  // What one thread moves at once.

inline constexpr uint32_t kWarpSites = 32;
inline constexpr uint32_t kLaneSites = kWarpSites / 8;
inline constexpr uint32_t kSliceChunks = 2;
inline constexpr uint32_t kStripChunks = kStrip * kSliceChunks;  // The weights of one slice.

template <uint32_t kStrips>
using LaneSums = float[kLaneSites][kStrips][4];

// Tensor cores. `input(site, half)` is the address of half of a site's slice.
struct HalfProduct {
  using Value = __half;

  template <uint32_t kStrips, class Input>
  __device__ static void add(LaneSums<kStrips>& sums, const Input& input, const Chunk* weights) {
    Chunk a[kLaneSites / 2];
#pragma unroll
    for (uint32_t m = 0; m < kLaneSites / 2; ++m) {
      a[m] = load_matrices(input(16 * m + lane_id() % 16, lane_id() / 16));
    }
#pragma unroll
    for (uint32_t s = 0; s < kStrips; ++s) {
      const Chunk b = weights[s * kStripChunks + lane_id()];
#pragma unroll
      for (uint32_t m = 0; m < kLaneSites / 2; ++m) {
        multiply_add(sums[2 * m][s], sums[2 * m + 1][s], a[m], b.x, b.y);
        multiply_add(sums[2 * m][s] + 2, sums[2 * m + 1][s] + 2, a[m], b.z, b.w);
      }
    }
  }

  // Of a 16 by 16 block of weights, row by row, the one that goes at place i of its fragments. The
  // columns are shuffled so that each lane ends with consecutive channels.
  static constexpr uint32_t source_of(uint32_t i) {
    const uint32_t g = i / 32;
    const uint32_t t = i / 8 % 4;
    const uint32_t in = 2 * t + i % 2 + i / 2 % 2 * 8;
    return in * kStrip + g / 2 * 4 + i / 4 % 2 * 2 + g % 2;
  }

  __device__ static float4 load(const Value* from) {
    const uint2 words = *reinterpret_cast<const uint2*>(from);
    const float2 low = __half22float2(bits_as<__half2_raw>(words.x));
    const float2 high = __half22float2(bits_as<__half2_raw>(words.y));
    return {low.x, low.y, high.x, high.y};
  }

  // False if a value does not fit.
  __device__ static bool store(Value* to, float4 v) {
    *reinterpret_cast<uint2*>(to) = {bits_as<uint32_t>(__half2_raw(__floats2half2_rn(v.x, v.y))),
                                     bits_as<uint32_t>(__half2_raw(__floats2half2_rn(v.z, v.w)))};
    return fits_half(v.x) && fits_half(v.y) && fits_half(v.z) && fits_half(v.w);
  }

 private:
  __device__ static Chunk load_matrices(const Chunk* row) {
    Chunk a;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(a.x), "=r"(a.y), "=r"(a.z), "=r"(a.w)
                 : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(row)))
                 : "memory");
    return a;
  }

  // 16x8 sums += 16x16 times 16x8. `top` and `bottom` are this lane's pairs in rows g and g + 8.
  __device__ static void multiply_add(float* top, float* bottom, Chunk a, uint32_t b0,
                                      uint32_t b1) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(top[0]), "+f"(top[1]), "+f"(bottom[0]), "+f"(bottom[1])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
#else
#pragma unroll
    for (const uint3 half : {uint3{a.x, a.y, b0}, uint3{a.z, a.w, b1}}) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
          "{%0,%1,%2,%3};"
          : "+f"(top[0]), "+f"(top[1]), "+f"(bottom[0]), "+f"(bottom[1])
          : "r"(half.x), "r"(half.y), "r"(half.z));
    }
#endif
  }
};

// Plain float32 arithmetic, not TF32.
struct FloatProduct {
  using Value = float;

  template <uint32_t kStrips, class Input>
  __device__ static void add(LaneSums<kStrips>& sums, const Input& input, const Chunk* weights) {
    const auto* columns = reinterpret_cast<const float4*>(weights) + lane_id() % 4;
#pragma unroll 1
    for (uint32_t half = 0; half < kSliceChunks; ++half) {
      float a[kLaneSites][4];
#pragma unroll
      for (uint32_t i = 0; i < kLaneSites; ++i) {
        const Chunk chunk = *input(8 * i + lane_id() / 4, half);
        memcpy(a[i], &chunk, sizeof(chunk));
      }
#pragma unroll
      for (uint32_t k = 0; k < 4; ++k) {
#pragma unroll
        for (uint32_t s = 0; s < kStrips; ++s) {
          const float4 b = columns[s * kStripChunks + (4 * half + k) * 4];
#pragma unroll
          for (uint32_t i = 0; i < kLaneSites; ++i) {
            sums[i][s][0] = fmaf(a[i][k], b.x, sums[i][s][0]);
            sums[i][s][1] = fmaf(a[i][k], b.y, sums[i][s][1]);
            sums[i][s][2] = fmaf(a[i][k], b.z, sums[i][s][2]);
            sums[i][s][3] = fmaf(a[i][k], b.w, sums[i][s][3]);
          }
        }
      }
    }
  }

  __device__ static float4 load(const Value* from) {
    return *reinterpret_cast<const float4*>(from);
  }

  __device__ static bool store(Value* to, float4 values) {
    *reinterpret_cast<float4*>(to) = values;
    return true;
  }
};

}  // namespace pointserve::gpu::cuda
