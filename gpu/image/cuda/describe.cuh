#pragma once

#include "gpu/image/cuda/pixels.cuh"
#include "gpu/image/orb.hpp"
#include "gpu/runtime/cuda/kernel.cuh"

// One block for each keypoint. It blurs only the patch around it, so no blurred pyramid is made:
// one warp finds the angle while the others blur the rows, and each sample then blurs its column.

namespace pointserve::gpu::cuda {

inline constexpr uint32_t kDescribeThreads = 128;

// `pattern[i]` is the word that holds pair i.
template <class Pattern>
struct Describe {
  Description job;
  Pattern pattern;
};

struct Patch {
  static constexpr int kRadius = OrbPattern::kReach + orb::kBlurRadius;
  static constexpr int kSide = 2 * kRadius + 1;
  static constexpr int kStep = kSide + 1;  // An odd number of words, which spreads a column.
  static constexpr int kBlurredStep = 2 * OrbPattern::kReach + 1;

  alignas(uint32_t) uint8_t pixels[kSide * kStep];
  float blurred_rows[kSide * kBlurredStep];
  orb::Rotation rotation;

  __device__ void load(const Image& image, const Corner& corner) {
    constexpr int kRowWords = kStep / kPixelsPerWord;
#pragma unroll
    for (int round = 0; round < ceil_div(kSide * kRowWords, kDescribeThreads); ++round) {
      const int i = round * kDescribeThreads + threadIdx.x;
      const uint32_t word = load_pixels(image, corner.x - kRadius + i % kRowWords * kPixelsPerWord,
                                        corner.y - kRadius + i / kRowWords);
      if (i < kSide * kRowWords) reinterpret_cast<uint32_t*>(pixels)[i] = word;
    }
  }

  // For one whole warp.
  __device__ float angle() const {
    orb::Moments moments;
    if (lane_id() < orb::kPatchSize) {
      moments.add_row(pixels + kRadius * kStep + kRadius, kStep, lane_id() - orb::kPatchRadius);
    }
    return orb::Moments{static_cast<int>(warp_sum(moments.x)),
                        static_cast<int>(warp_sum(moments.y))}
        .angle();
  }

  __device__ void blur_rows(uint32_t thread, uint32_t threads) {
    for (uint32_t i = thread; i < kSide * kBlurredStep; i += threads) {
      blurred_rows[i] =
          orb::blur(pixels + i / kBlurredStep * kStep + i % kBlurredStep + orb::kBlurRadius, 1);
    }
  }

  __device__ int sample(int x, int y) const {
    const float* centre = blurred_rows + kRadius * kBlurredStep + OrbPattern::kReach;
    return orb::round_to_int(orb::blur(centre + rotation.offset(x, y, kBlurredStep), kBlurredStep));
  }
};

// Registers are capped so that sixteen blocks fit on a multiprocessor.
template <class Pattern>
__global__ void __maxnreg__(32) describe_kernel(const Describe<Pattern>* arguments) {
  __shared__ Patch patch;
  const auto [job, pattern] = enter(arguments);
  const uint32_t count = job.corners.count.get();
  for (uint32_t i = blockIdx.x; i < count; i += gridDim.x) {
    const Corner corner = job.corners.items[i];
    const Level level = job.levels[corner.level];
    patch.load(level.grey, corner);
    __syncthreads();

    if (threadIdx.x >= kWarp) {
      patch.blur_rows(threadIdx.x - kWarp, kDescribeThreads - kWarp);
    } else if (const float angle = patch.angle(); threadIdx.x == 0) {
      patch.rotation = orb::Rotation::by(angle);
      job.keypoints[i] = orb::to_keypoint(corner, level.scale, angle);
    }
    __syncthreads();

    for (uint32_t bit = threadIdx.x; bit < kDescriptorBits; bit += kDescribeThreads) {
      const auto pair = SamplePair::unpack(pattern[bit]);
      const uint32_t word =
          __ballot_sync(kAllLanes, patch.sample(pair.x0, pair.y0) < patch.sample(pair.x1, pair.y1));
      if (lane_id() == 0) reinterpret_cast<uint32_t*>(job.descriptors + i)[bit / kWarp] = word;
    }
  }
}

template <class Pattern>
void describe(Program& program, const Description& job, const Pattern& pattern) {
  program.launch(describe_kernel<Pattern>,
                 {program.blocks_for(job.corners.count.capacity(), 16), kDescribeThreads},
                 Describe<Pattern>{job, pattern});
}

}  // namespace pointserve::gpu::cuda
