#include "bench/image/table_reads.hpp"

#include "gpu/image/cuda/corners.cuh"
#include "gpu/image/cuda/describe.cuh"
#include "gpu/runtime/cuda/handles.hpp"

namespace pointserve::gpu::bench {
namespace {

constexpr uint32_t kSegmentWords = (1U << fast::kRingSize) / 32;

__constant__ uint32_t constant_segments[kSegmentWords];
__constant__ uint32_t constant_pattern[kDescriptorBits];

struct ConstantSegments {
  __device__ uint32_t operator[](uint32_t i) const { return constant_segments[i]; }
};

struct ConstantPattern {
  __device__ uint32_t operator[](uint32_t i) const { return constant_pattern[i]; }
};

struct Texture {
  LookupTable::View table;

  __device__ uint32_t operator[](uint32_t i) const { return table.fetch(i); }
};

// Whether a ring of 16 bits has nine ones in a row.
struct ArcByBits {
  POINTSERVE_HD bool operator()(uint32_t ring) const {
    uint32_t run = ring | ring << fast::kRingSize;
    run &= run >> 1;
    run &= run >> 2;
    run &= run >> 4;
    return (run & run >> 1) != 0;
  }
};

template <class Table>
struct ArcByTable {
  Table table;

  __device__ bool operator()(uint32_t ring) const {
    return (table[ring / 32] >> ring % 32 & 1) != 0;
  }
};

template <class HasArc>
struct SegmentTest {
  HasArc has_arc;

  __device__ bool operator()(const fast::Ring<int>& ring, int threshold) const {
    uint32_t brighter = 0;
    uint32_t darker = 0;
#pragma unroll
    for (int i = 0; i < fast::kRingSize; ++i) {
      brighter |= uint32_t{ring.around[i] > ring.centre + threshold} << i;
      darker |= uint32_t{ring.around[i] < ring.centre - threshold} << i;
    }
    return has_arc(__popc(brighter) > __popc(darker) ? brighter : darker);
  }
};

template <class Test>
auto corners_with(Test test, std::shared_ptr<LookupTable> table = nullptr) {
  return [test, table](Executor& executor, const Image& image) {
    const Level level{image};
    const size_t capacity = size_t{image.width} * image.height / 4;
    auto* count = executor.variable<uint32_t>();
    auto* items = executor.allocate<FastKeypoint>(capacity);
    cuda::write_corners(executor, {&level, 1}, {20, true, fast::kRadius}, items, count, test);
    return Points<FastKeypoint>{items, {count, capacity}};
  };
}

template <class Table>
SegmentTest<ArcByTable<Table>> looking_up(Table table) {
  return {{table}};
}

template <class Pattern>
auto descriptors_with(Pattern pattern) {
  return [pattern](Executor& executor, const OrbFeatures& features) {
    cuda::describe(*executor.program(), features.description(), pattern);
  };
}

}  // namespace

std::vector<TableRead> table_reads(Device& device, const OrbPattern& pattern) {
  std::vector<uint32_t> words(kSegmentWords);
  for (uint32_t ring = 0; ring < 32 * kSegmentWords; ++ring) {
    words[ring / 32] |= uint32_t{ArcByBits{}(ring)} << ring % 32;
  }
  const auto segments = std::make_shared<LookupTable>(device, words);
  cuda::check(cudaMemcpyToSymbol(constant_segments, words.data(), sizeof(constant_segments)),
              "fill a table");
  cuda::check(cudaMemcpyToSymbol(constant_pattern, pattern.view().words, sizeof(constant_pattern),
                                 0, cudaMemcpyDeviceToDevice),
              "fill a table");
  cuda::check(cudaDeviceSynchronize(), "fill a table");

  return {{"texture", corners_with(looking_up(Texture{segments->view()}), segments),
           descriptors_with(Texture{pattern.view()})},
          {"read-only global", corners_with(looking_up(segments->view()), segments),
           descriptors_with(pattern.view())},
          {"constant", corners_with(looking_up(ConstantSegments{})),
           descriptors_with(ConstantPattern{})},
          {"bit operations", corners_with(SegmentTest<ArcByBits>{})},
          {"no segment test", corners_with(cuda::NoSegmentTest{})}};
}

}  // namespace pointserve::gpu::bench
