#pragma once

#include <cub/block/block_scan.cuh>

#include "gpu/image/corner.hpp"
#include "gpu/image/cuda/tile.cuh"
#include "gpu/runtime/cuda/kernel.cuh"

// Two kernels for a whole pyramid. The first works on tiles, and writes a map with the contrast of
// each corner that is kept. The map is a list of strips, the tiles' rows, in the order of the
// output, and each strip has a count. The second adds up the counts before its part and emits.

namespace pointserve::gpu::cuda {

inline constexpr uint32_t kStrip = Tile::kWidth;
inline constexpr uint32_t kListThreads = 512;
inline constexpr uint32_t kStripsPerRound = kListThreads * sizeof(uint4) / kStrip;

struct TiledLevel {
  Level level;
  uint32_t columns;  // Of tiles.
  uint32_t first_tile = kNoIndex;
  uint32_t first_strip = kNoIndex;
};

struct TiledLevels {
  TiledLevel at[kMaxLevels];

  // Leaves the block's threads to synchronise.
  __device__ void copy_from(const TiledLevels& other) {
    for (uint32_t i = threadIdx.x; i < sizeof(*this) / sizeof(uint64_t); i += blockDim.x) {
      reinterpret_cast<uint64_t*>(this)[i] = reinterpret_cast<const uint64_t*>(&other)[i];
    }
  }

  template <uint32_t TiledLevel::* kFirst>
  __device__ uint32_t holding(uint32_t index) const {
    uint32_t level = 0;
    while (level + 1 < kMaxLevels && at[level + 1].*kFirst <= index) ++level;
    return level;
  }
};

// Shared memory cannot have a constructor.
template <class T>
struct Uninitialised {
  alignas(T) std::byte bytes[sizeof(T)];

  __device__ T* operator->() { return reinterpret_cast<T*>(bytes); }
};

struct CornerMap {
  CornerSearch search;
  uint32_t tiles = 0;
  uint32_t strips = 0;
  uint8_t* contrasts;
  uint8_t* strip_counts;
};

template <class Task>
struct OnLevels {
  Task task;
  TiledLevels levels;
};

// A test that may reject a pixel before its contrast is computed. bench/ has the others.
struct NoSegmentTest {
  __device__ bool operator()(const fast::Ring<int>&, int /*threshold*/) const { return true; }
};

template <class SegmentTest>
struct MarkCorners {
  CornerMap map;
  SegmentTest may_be_corner;
};

__device__ __forceinline__ uint32_t count_non_zero_bytes(uint32_t word) {
  return __popc(__vsetne4(word, 0));
}

// Registers are capped so that six blocks fit on a multiprocessor.
template <class SegmentTest>
__global__ void __maxnreg__(40)
    mark_corners_kernel(const OnLevels<MarkCorners<SegmentTest>>* arguments) {
  __shared__ Uninitialised<TiledLevels> levels;
  __shared__ Tile tile;
  levels->copy_from(arguments->levels);
  const auto [map, may_be_corner] = enter(&arguments->task);
  const CornerSearch search = map.search;

  for (uint32_t number = blockIdx.x; number < map.tiles; number += gridDim.x) {
    __syncthreads();
    const TiledLevel& tiled = levels->at[levels->template holding<&TiledLevel::first_tile>(number)];
    const Image image = tiled.level.grey;
    const uint32_t column = (number - tiled.first_tile) % tiled.columns;
    const uint32_t first_row = (number - tiled.first_tile) / tiled.columns * Tile::kHeight;
    const uint32_t left = search.border + column * kStrip;
    const uint32_t top = search.border + first_row;

    tile.load(image, left, top);
    __syncthreads();
    tile.screen(search.threshold);
    __syncthreads();
    tile.measure(image, left, top, search.threshold, may_be_corner);
    __syncthreads();

    constexpr uint32_t kWords = kStrip / kPixelsPerWord;
    const uint32_t y = threadIdx.x / kWords;
    const uint32_t word = threadIdx.x % kWords;
    const bool searched = top + y < image.height - search.border;
    const uint32_t* contrasts = tile.contrasts + Tile::word_at(word * kPixelsPerWord, y);
    uint32_t kept = searched ? *contrasts : 0;
    for (uint32_t rest = kept; rest != 0;) {
      const uint32_t byte = (__ffs(rest) - 1) / 8;
      const uint32_t x = left + word * kPixelsPerWord + byte;
      const auto* contrast = reinterpret_cast<const uint8_t*>(contrasts) + byte;
      const bool keep = x < image.width - search.border &&
                        (!search.suppress || fast::is_peak(contrast, Tile::kStep)) &&
                        tiled.level.allows(x, top + y);
      rest &= ~(0xffU << 8 * byte);
      if (!keep) kept &= ~(0xffU << 8 * byte);
    }
    // A warp holds two strips, which are counted in the two halves of one sum.
    const uint32_t half = lane_id() / kWords * 16;
    const uint32_t count = warp_sum(count_non_zero_bytes(kept) << half) >> half;
    if (searched) {
      const size_t strip = tiled.first_strip + (first_row + y) * tiled.columns + column;
      reinterpret_cast<uint32_t*>(map.contrasts)[strip * kWords + word] = kept;
      if (word == 0) map.strip_counts[strip] = count;
    }
  }
}

template <class T>
struct ListCorners {
  CornerMap map;
  T* items;
  uint32_t* count;
};

template <class T>
__global__ void __launch_bounds__(kListThreads)
    list_corners_kernel(const OnLevels<ListCorners<T>>* arguments) {
  using Scan = cub::BlockScan<uint32_t, kListThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  constexpr uint32_t kParts = kStrip / sizeof(uint4);
  __shared__ Uninitialised<TiledLevels> levels;
  __shared__ typename Scan::TempStorage scan;
  levels->copy_from(arguments->levels);
  const auto [map, items, count] = enter(&arguments->task);

  const uint32_t share = round_up(ceil_div(map.strips, gridDim.x), kStripsPerRound);
  const uint32_t begin = blockIdx.x * share;
  const uint32_t end = min(begin + share, map.strips);
  if (begin >= end) return;
  const auto load = [contrasts = map.contrasts, end](uint32_t first) {
    const size_t part = size_t{first} * kParts + threadIdx.x;
    return part / kParts < end ? reinterpret_cast<const uint4*>(contrasts)[part] : uint4{};
  };
  uint4 next = load(begin);

  uint32_t seen = 0;
#pragma unroll 4
  for (uint32_t i = threadIdx.x; i < begin / sizeof(uint4); i += kListThreads) {
    const uint4 counts = reinterpret_cast<const uint4*>(map.strip_counts)[i];
    seen += __vsadu4(counts.x + counts.y, 0) + __vsadu4(counts.z + counts.w, 0);
  }
  uint32_t before = 0;
  Scan(scan).ExclusiveSum(seen, seen, before);

  for (uint32_t first = begin; first < end; first += kStripsPerRound) {
    const uint32_t words[] = {next.x, next.y, next.z, next.w};
    next = load(first + kStripsPerRound);
    uint32_t own = 0;
    for (const uint32_t word : words) own += count_non_zero_bytes(word);
    uint32_t rank = 0;
    uint32_t total = 0;
    __syncthreads();
    Scan(scan).ExclusiveSum(own, rank, total);
    rank += before;
    before += total;
    if (own == 0) continue;

    const uint32_t strip = first + threadIdx.x / kParts;
    const uint32_t level = levels->template holding<&TiledLevel::first_strip>(strip);
    const TiledLevel& tiled = levels->at[level];
    const uint16_t y = map.search.border + (strip - tiled.first_strip) / tiled.columns;
    const uint32_t left = map.search.border + (strip - tiled.first_strip) % tiled.columns * kStrip +
                          threadIdx.x % kParts * sizeof(uint4);
#pragma unroll
    for (uint32_t i = 0; i < sizeof(uint4); ++i) {
      const uint32_t contrast = words[i / 4] >> i % 4 * 8 & 0xff;
      if (contrast == 0) continue;
      items[rank++] = T(Corner{static_cast<uint16_t>(left + i), y, level, contrast - 1.0F});
    }
  }
  if (end == map.strips && threadIdx.x == 0) *count = before;
}

template <class T, class SegmentTest = NoSegmentTest>
void write_corners(Executor& executor, std::span<const Level> levels, const CornerSearch& search,
                   T* items, uint32_t* count, const SegmentTest& may_be_corner = {}) {
  CornerMap map{search};
  TiledLevels tiled{};
  for (size_t i = 0; i < levels.size(); ++i) {
    const uint32_t columns = ceil_div(search.span(levels[i].grey.width), kStrip);
    const uint32_t rows = search.span(levels[i].grey.height);
    tiled.at[i] = {levels[i], columns, map.tiles, map.strips};
    map.tiles += columns * ceil_div(rows, Tile::kHeight);
    map.strips += columns * rows;
  }
  const Scratch scratch(executor);
  map.contrasts = executor.allocate<uint8_t>(size_t{map.strips} * kStrip);
  map.strip_counts = executor.allocate<uint8_t>(map.strips);

  Program& program = *executor.program();
  program.launch(mark_corners_kernel<SegmentTest>,
                 {program.blocks_for(map.tiles, 6), Tile::kThreads},
                 OnLevels<MarkCorners<SegmentTest>>{{map, may_be_corner}, tiled});
  program.launch(list_corners_kernel<T>,
                 {program.blocks_for(ceil_div(map.strips, kStripsPerRound), 2), kListThreads},
                 OnLevels<ListCorners<T>>{{map, items, count}, tiled});
}

}  // namespace pointserve::gpu::cuda
