#pragma once

#include <cub/block/block_scan.cuh>

#include "gpu/image/cutoffs.hpp"
#include "gpu/runtime/cuda/kernel.cuh"

// One block for each level fixes the cutoff a byte at a time, from the top, by counting the corners
// that agree with the bytes so far.

namespace pointserve::gpu::cuda {

inline constexpr uint32_t kCutoffThreads = 1024;

struct FindCutoffs {
  CutoffSearch search;
  Quotas quotas;
};

// How many corners are below `level`. Each round narrows the range by the number of threads.
__device__ inline uint32_t corners_below(const Corner* corners, uint32_t count, uint32_t level) {
  uint32_t begin = 0;
  for (uint32_t end = count; begin < end;) {
    const uint32_t step = ceil_div(end - begin, kCutoffThreads);
    const uint32_t probe = begin + (threadIdx.x + 1) * step - 1;
    begin += step * __syncthreads_count(probe < end && corners[probe].level < level);
    end = min(end, begin + step - 1);
  }
  return begin;
}

__global__ void __launch_bounds__(kCutoffThreads) cutoffs_kernel(const FindCutoffs* arguments) {
  constexpr uint32_t kDigits = 256;
  using Scan = cub::BlockScan<uint32_t, kCutoffThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage scan;
  __shared__ uint32_t histogram[kDigits];
  __shared__ uint64_t cutoff;
  __shared__ uint32_t wanted;

  const uint32_t level = blockIdx.x;
  const uint32_t quota = arguments->quotas.of_level[level];
  const CutoffSearch search = enter(&arguments->search);
  const Corner* corners = search.corners.items;
  const uint32_t count = search.corners.count.get();
  const uint32_t begin = corners_below(corners, count, level);
  const uint32_t end = corners_below(corners, count, level + 1);
  if (threadIdx.x == 0) {
    cutoff = quota == 0 ? CutoffSearch::kAdmitNone : CutoffSearch::kAdmitAll;
    wanted = quota;
  }

  const int last_shift = search.ties == Ties::kKeep ? 32 : 0;
  for (int shift = 56; shift >= last_shift && quota != 0 && quota < end - begin; shift -= 8) {
    if (threadIdx.x < kDigits) histogram[threadIdx.x] = 0;
    __syncthreads();
    const uint64_t so_far = cutoff;
    const uint32_t rank = wanted;
#pragma unroll 4
    for (uint32_t i = begin + threadIdx.x; i < end; i += kCutoffThreads) {
      const uint64_t digit = (search.key(corners[i]) ^ so_far) >> shift;
      if (digit < kDigits) atomicAdd(histogram + (kDigits - 1 - digit), 1);
    }
    __syncthreads();
    const uint32_t own = threadIdx.x < kDigits ? histogram[threadIdx.x] : 0;
    uint32_t better = 0;
    Scan(scan).ExclusiveSum(own, better);
    if (better < rank && rank <= better + own) {
      cutoff = so_far | uint64_t{kDigits - 1 - threadIdx.x} << shift;
      wanted = rank - better;
    }
  }
  __syncthreads();
  if (threadIdx.x == 0) search.cutoffs[level] = cutoff;
}

inline void find_cutoffs(Program& program, const CutoffSearch& search, const Quotas& quotas) {
  program.launch(cutoffs_kernel, {kMaxLevels, kCutoffThreads}, FindCutoffs{search, quotas});
}

}  // namespace pointserve::gpu::cuda
