#include "gpu/image/host/describe.hpp"

#include <algorithm>
#include <memory>

#include "gpu/runtime/host/parallel.hpp"
#include "gpu/runtime/host/vectorised.hpp"

namespace pointserve::gpu::host {
namespace {

// Samples are no nearer to an edge than this.
constexpr uint32_t kMargin = orb::kBorder - OrbPattern::kReach;

// Blurs the rows in [top, bottom) into `out`, whose rows are packed.
POINTSERVE_VECTORISED void blur_rows(const Image& image, uint32_t top, uint32_t bottom,
                                     uint8_t* __restrict__ out) {
  constexpr uint32_t kWindow = 2 * orb::kBlurRadius + 1;
  const size_t width = image.width;
  // A ring of blurred rows, each stored twice so that any window of them is in order.
  std::vector<float> ring(2 * kWindow * width);
  for (uint32_t y = top - orb::kBlurRadius; y < bottom + orb::kBlurRadius; ++y) {
    const uint8_t* __restrict__ row = image.row(y);
    float* newest = &ring[y % kWindow * width];
    for (size_t x = kMargin; x < width - kMargin; ++x) {
      newest[x] = newest[x + kWindow * width] = orb::blur(row + x, 1);
    }
    if (y < top + orb::kBlurRadius) continue;
    const float* middle = newest + (kWindow - orb::kBlurRadius) * width;
    uint8_t* blurred = out + (y - orb::kBlurRadius) * width;
    for (size_t x = kMargin; x < width - kMargin; ++x) {
      blurred[x] = orb::round_to_int(orb::blur(middle + x, width));
    }
  }
}

float orient(const Image& image, const Corner& corner) {
  orb::Moments moments;
  for (int row = -orb::kPatchRadius; row <= orb::kPatchRadius; ++row) {
    moments.add_row(image.row(corner.y) + corner.x, image.row_step, row);
  }
  return moments.angle();
}

Descriptor sample(const uint8_t* centre, int step, float angle, LookupTable::View pattern) {
  const auto rotation = orb::Rotation::by(angle);
  int first[kDescriptorBits];
  int second[kDescriptorBits];
  for (uint32_t i = 0; i < kDescriptorBits; ++i) {
    const auto pair = SamplePair::unpack(pattern[i]);
    first[i] = rotation.offset(pair.x0, pair.y0, step);
    second[i] = rotation.offset(pair.x1, pair.y1, step);
  }
  Descriptor descriptor{};
  for (uint32_t i = 0; i < kDescriptorBits; ++i) {
    descriptor.words[i / 64] |= uint64_t{centre[first[i]] < centre[second[i]]} << i % 64;
  }
  return descriptor;
}

// For the corners in [begin, end), which are of one level.
void describe_level(const Description& job, uint32_t begin, uint32_t end,
                    LookupTable::View pattern) {
  const Corner* corners = job.corners.items;
  const Level& level = job.levels[corners[begin].level];
  const size_t width = level.grey.width;
  const auto blurred = std::make_unique_for_overwrite<uint8_t[]>(width * level.grey.height);
  const uint32_t top = corners[begin].y - OrbPattern::kReach;
  const uint32_t bottom = corners[end - 1].y + OrbPattern::kReach + 1;
  parallel_chunks(bottom - top, 64, [&](uint32_t /*chunk*/, uint32_t first, uint32_t last) {
    blur_rows(level.grey, top + first, top + last, blurred.get());
  });

  parallel_ranges(end - begin, 32, [&](uint32_t first, uint32_t last) {
    for (uint32_t i = begin + first; i < begin + last; ++i) {
      const float angle = orient(level.grey, corners[i]);
      job.keypoints[i] = orb::to_keypoint(corners[i], level.scale, angle);
      job.descriptors[i] =
          sample(&blurred[corners[i].y * width + corners[i].x], width, angle, pattern);
    }
  });
}

}  // namespace

void describe(const Description& job, LookupTable::View pattern) {
  const std::span corners(job.corners.items, job.corners.count.get());
  parallel_ranges(kMaxLevels, 1, [&](uint32_t first, uint32_t last) {
    for (uint32_t level = first; level < last; ++level) {
      const auto [begin, end] = std::ranges::equal_range(corners, level, {}, &Corner::level);
      if (begin == end) continue;
      describe_level(job, begin - corners.begin(), end - corners.begin(), pattern);
    }
  });
}

}  // namespace pointserve::gpu::host
