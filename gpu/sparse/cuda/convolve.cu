#include "gpu/runtime/cuda/handles.hpp"
#include "gpu/sparse/cuda/convolve.hpp"
#include "gpu/sparse/cuda/tile.cuh"

namespace pointserve::gpu::cuda {
namespace {

using convolution::Tile;
using convolution::Tiling;

template <class Chosen>
__global__ void __launch_bounds__(Chosen::kThreads) convolve_kernel(const Convolution* arguments) {
  extern __shared__ __align__(128) Chunk shared[];
  const Convolution layer = enter(arguments);
  Chosen::run_all(layer, *reinterpret_cast<typename Chosen::Shared*>(shared));
}

template <class Product, Tiling kTiling>
void launch(Program& program, const Convolution& layer) {
  using Chosen = Tile<Product, kTiling>;
  constexpr uint32_t kBytes = sizeof(typename Chosen::Shared);
  static const int resident_blocks = [] {
    int blocks = 0;
    check(cudaFuncSetAttribute(convolve_kernel<Chosen>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               kBytes),
          "give a kernel its shared memory");
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, convolve_kernel<Chosen>,
                                                        Chosen::kThreads, kBytes),
          "size a launch");
    return blocks;
  }();
  const Features& output = layer.ending.output;
  const size_t tiles =
      size_t{ceil_div(output.sites.capacity(), kTiling.sites)} * (output.width() / kTiling.width);
  // More blocks than fit at once, so that the hardware evens out tiles of unequal cost.
  program.launch(convolve_kernel<Chosen>,
                 {.blocks = program.blocks_for(tiles, 2 * resident_blocks),
                  .threads = Chosen::kThreads,
                  .shared_bytes = kBytes},
                 layer);
}

// The tilings measured best on Hopper, of those that fit Turing's 64 KiB. They follow from the
// layer's shape alone, and none changes the order of a sum.
template <class Product>
void launch_for_width(Program& program, const Convolution& layer) {
  const uint32_t width = layer.ending.output.width();
  if (width % 64 == 0) return launch<Product, Tiling{64, 64, 32, 4, 3}>(program, layer);
  if (width % 32 == 0) return launch<Product, Tiling{128, 32, 32, 2, 3}>(program, layer);
  launch<Product, Tiling{128, 16, 16, 2, 3}>(program, layer);
}

}  // namespace

std::vector<std::uint16_t> in_fragments(std::span<const float> strips) {
  constexpr size_t kBlock = kStrip * 16;
  std::vector<std::uint16_t> packed(strips.size());
  for (size_t i = 0; i < packed.size(); ++i) {
    const float weight = strips[i - i % kBlock + HalfProduct::source_of(i % kBlock)];
    packed[i] = __half_raw(__float2half(weight)).x;
  }
  return packed;
}

void convolve(Program& program, const Convolution& layer) {
  const bool half = layer.ending.output.precision == Precision::kFp16;
  (half ? launch_for_width<HalfProduct> : launch_for_width<FloatProduct>)(program, layer);
}

}  // namespace pointserve::gpu::cuda
