#pragma once

#include <cooperative_groups.h>

#include <cub/block/block_radix_rank.cuh>
#include <cub/block/block_scan.cuh>

#include "gpu/primitives/radix_plan.hpp"
#include "gpu/runtime/cuda/kernel.cuh"

// CUB's device-wide sort needs the count and the key's width on the host. This one reads both on
// the device and makes all its passes in one cooperative kernel, with one block on each
// multiprocessor, which leaves room for other lanes.

namespace pointserve::gpu::cuda {

struct Sort {
  static constexpr uint32_t kDigitBits = 9;
  static constexpr uint32_t kThreads = 1U << kDigitBits;  // Thread d looks after digit d.
  static constexpr uint32_t kItems = 4;
  static constexpr uint32_t kTile = kThreads * kItems;

  Count count;
  RadixPlan plan;
  uint32_t* histograms;  // One for each block.
};

class BlockPass {
 public:
  using Rank = cub::BlockRadixRankMatch<Sort::kThreads, Sort::kDigitBits, false>;
  using Scan = cub::BlockScan<uint32_t, Sort::kThreads, cub::BLOCK_SCAN_WARP_SCANS>;

  struct Shared {
    Rank::TempStorage rank;
    Scan::TempStorage scan;
    uint32_t starts[Sort::kThreads + 1];
    uint32_t offsets[Sort::kThreads];
  };

  __device__ BlockPass(Shared& shared, uint32_t count, uint32_t* histograms)
      : shared_(shared), histograms_(histograms) {
    const uint32_t share = round_up(max(1U, ceil_div(count, gridDim.x)), Sort::kTile);
    blocks_ = ceil_div(count, share);
    begin_ = min(count, blockIdx.x * share);
    end_ = min(count, begin_ + share);
  }

  __device__ void operator()(const RadixPass& pass) {
    const auto grid = cooperative_groups::this_grid();
    if (pass.from_items != nullptr) grid.sync();
    const bool busy = begin_ < end_;
    const bool one_tile = end_ - begin_ <= Sort::kTile;

    // A lone tile is ranked before the barrier, and its ranking gives the histogram for nothing.
    Tile tile;
    if (busy) {
      if (one_tile) tile = rank_tile(pass, begin_);
      histograms_[blockIdx.x * Sort::kThreads + threadIdx.x] =
          one_tile ? tile.digit_count : count_digits(pass);
    }
    grid.sync();
    if (!busy) return;

    uint32_t destination = first_destination(pass);
    for (uint32_t first = begin_; first < end_; first += Sort::kTile) {
      if (!one_tile) tile = rank_tile(pass, first);
      scatter(pass, tile, first, destination);
      destination += tile.digit_count;
    }
  }

 private:
  struct Tile {
    uint32_t keys[Sort::kItems];
    uint32_t items[Sort::kItems];
    int ranks[Sort::kItems];
    uint32_t digit_count;
  };

  struct AlreadyDigits {
    __device__ uint32_t Digit(uint32_t digit) const { return digit; }
  };

  // CUB ranks stably if each warp holds consecutive items, striped over its lanes.
  __device__ static uint32_t position(uint32_t first, uint32_t k) {
    return first + (threadIdx.x / kWarp * Sort::kItems + k) * kWarp + lane_id();
  }

  __device__ Tile rank_tile(const RadixPass& pass, uint32_t first) {
    Tile tile;
    uint32_t digits[Sort::kItems];
#pragma unroll
    for (uint32_t k = 0; k < Sort::kItems; ++k) {
      const uint32_t i = min(position(first, k), end_ - 1);
      tile.items[k] = pass.item(i);
      tile.keys[k] = pass.key(i);
    }
#pragma unroll
    for (uint32_t k = 0; k < Sort::kItems; ++k) {
      digits[k] = position(first, k) < end_ ? pass.digit(tile.keys[k]) : Sort::kThreads - 1;
    }
    int start[1];
    __syncthreads();
    Rank(shared_.rank).RankKeys(digits, tile.ranks, AlreadyDigits(), start);
    shared_.starts[threadIdx.x] = start[0];
    if (threadIdx.x == 0) shared_.starts[Sort::kThreads] = min(Sort::kTile, end_ - first);
    __syncthreads();
    tile.digit_count = shared_.starts[threadIdx.x + 1] - start[0];
    return tile;
  }

  __device__ uint32_t count_digits(const RadixPass& pass) {
    shared_.offsets[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll 8
    for (uint32_t i = begin_ + threadIdx.x; i < end_; i += Sort::kThreads) {
      atomicAdd(shared_.offsets + pass.digit(pass.key(i)), 1);
    }
    __syncthreads();
    return shared_.offsets[threadIdx.x];
  }

  // Where this block's first item of this thread's digit belongs.
  __device__ uint32_t first_destination(const RadixPass& pass) {
    uint32_t total = 0;
    uint32_t before = 0;
    if (threadIdx.x <= pass.mask) {
#pragma unroll 32
      for (uint32_t block = 0; block < round_up(blocks_, 32U); ++block) {
        const uint32_t items =
            block < blocks_ ? __ldcg(histograms_ + block * Sort::kThreads + threadIdx.x) : 0;
        total += items;
        before += block < blockIdx.x ? items : 0;
      }
    }
    uint32_t lower_digits = 0;
    Scan(shared_.scan).ExclusiveSum(total, lower_digits);
    return lower_digits + before;
  }

  __device__ void scatter(const RadixPass& pass, const Tile& tile, uint32_t first,
                          uint32_t destination) {
    shared_.offsets[threadIdx.x] = destination - shared_.starts[threadIdx.x];
    __syncthreads();
#pragma unroll
    for (uint32_t k = 0; k < Sort::kItems; ++k) {
      if (position(first, k) >= end_) continue;
      const uint32_t to = shared_.offsets[pass.digit(tile.keys[k])] + tile.ranks[k];
      pass.to_keys[to] = tile.keys[k];
      pass.to_items[to] = tile.items[k];
    }
  }

  Shared& shared_;
  uint32_t* histograms_;
  uint32_t blocks_;
  uint32_t begin_;
  uint32_t end_;
};

static __global__ void __launch_bounds__(Sort::kThreads, 2) sort_kernel(const Sort* arguments) {
  __shared__ BlockPass::Shared shared;
  const Sort job = enter(arguments);
  BlockPass run(shared, job.count.get(), job.histograms);
  job.plan.for_each_pass(Sort::kDigitBits, run);
}

inline void sort(Executor& executor, Count count, const RadixPlan& plan) {
  Program& program = *executor.program();
  const uint32_t blocks = program.blocks_for(ceil_div(count.capacity(), Sort::kTile), 1);
  program.launch(sort_kernel, {.blocks = blocks, .threads = Sort::kThreads, .cooperative = true},
                 Sort{count, plan, executor.allocate<uint32_t>(blocks * Sort::kThreads)});
}

}  // namespace pointserve::gpu::cuda
