#include "gpu/image/features.hpp"

#include <string>

#include "gpu/image/fast.hpp"
#include "gpu/image/find_corners.hpp"
#include "gpu/image/host/describe.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/runtime/error.hpp"

#ifdef __CUDACC__
#include "gpu/image/cuda/describe.cuh"
#endif

namespace pointserve::gpu {
namespace {

// Room for keypoints that tie with a level's last. In photographs they are rare.
constexpr uint32_t kRoomForTies = 64;

void check_search(uint32_t threshold, const std::optional<CellLimit>& cells) {
  require_between("threshold", threshold, 0, 255);
  if (!cells) return;
  require_between("cell_size", cells->cell_size, 1, ImageShape::kMaxSide);
  require_positive("max_per_cell", cells->max_per_cell);
}

Level first_level(Executor& executor, const FeatureInput& input) {
  const auto& [image, mask] = input;
  if (mask && (mask->format != PixelFormat::kMono8 || mask->width != image.width ||
               mask->height != image.height)) {
    throw InvalidArgument("the mask must be MONO8 and of the image's size, " +
                          std::to_string(image.width) + "x" + std::to_string(image.height));
  }
  return {to_grey(executor, image), mask.value_or(Image{})};
}

// Levels share the features as they share the pyramid's width. The last takes what is left.
Quotas share_among_levels(const OrbOptions& options, uint32_t multiple) {
  const auto ratio = static_cast<float>(1 / double{static_cast<float>(options.scale_factor)});
  float share = options.max_features * (1 - ratio) /
                (1 - static_cast<float>(std::pow(double{ratio}, options.levels)));
  Quotas quotas;
  uint32_t left = options.max_features;
  for (uint32_t level = 0; level < options.levels; ++level, share *= ratio) {
    const uint32_t quota = level + 1 < options.levels ? std::lrint(share) : left;
    quotas.of_level[level] = multiple * quota;
    left -= lesser(quota, left);
  }
  return quotas;
}

struct ScoreByHarris {
  const Level* levels;
  Corner* corners;

  POINTSERVE_HD void operator()(uint32_t i) const {
    Corner& corner = corners[i];
    const Image& image = levels[corner.level].grey;
    corner.score = orb::harris_score(image.row(corner.y) + corner.x, image.row_step);
  }
};

struct ToFastKeypoint {
  const Corner* corners;
  FastKeypoint* keypoints;

  POINTSERVE_HD void operator()(uint32_t i) const { keypoints[i] = FastKeypoint(corners[i]); }
};

void run(Executor& executor, const Description& job, LookupTable::View pattern) {
  POINTSERVE_RETURN_IF_CUDA(executor, cuda::describe(*executor.program(), job, pattern));
  host::describe(job, pattern);
}

}  // namespace

Points<FastKeypoint> detect_fast(Executor& executor, const FeatureInput& input,
                                 const FastOptions& options) {
  check_search(options.threshold, options.cells);
  if (options.max_features) require_positive("max_features", *options.max_features);
  const Level level = first_level(executor, input);
  const CornerSearch search{options.threshold, options.suppress, fast::kRadius};
  if (!options.cells && !options.max_features) {
    return find_corners<FastKeypoint>(executor, {&level, 1}, search);
  }

  Corners corners = find_corners<Corner>(executor, {&level, 1}, search);
  if (options.cells) {
    const Pyramid pyramid{{level}, executor.variable(level)};
    corners = keep_best_of_cells(executor, corners, pyramid, *options.cells);
  }
  if (options.max_features) {
    corners = keep_best(executor, corners, {{*options.max_features}}, Ties::kScatter);
    corners.count = corners.count.limited_to(*options.max_features);
  }
  auto* keypoints = executor.allocate<FastKeypoint>(corners.count.capacity());
  for_each(executor, corners.count, ToFastKeypoint{corners.items, keypoints});
  return {keypoints, corners.count};
}

OrbFeatures::OrbFeatures(Executor& executor, const OrbPattern& pattern, const FeatureInput& input,
                         const OrbOptions& options)
    : pattern_(pattern.view()) {
  check_search(options.threshold, options.cells);
  require_between("max_features", options.max_features, 1, kMaxFeatures);
  require_between("levels", options.levels, 1, kMaxLevels);
  require_between("scale_factor", options.scale_factor, 1.01, 2);

  const Pyramid pyramid = build_pyramid(
      executor, first_level(executor, input),
      {options.levels, static_cast<float>(options.scale_factor), 2 * orb::kBorder + 1});
  Corners corners =
      find_corners<Corner>(executor, pyramid.levels, {options.threshold, true, orb::kBorder});
  if (options.cells) corners = keep_best_of_cells(executor, corners, pyramid, *options.cells);
  corners = keep_best(executor, corners, share_among_levels(options, 2), Ties::kKeep);
  for_each(executor, corners.count, ScoreByHarris{pyramid.device_levels, corners.items});
  corners = keep_best(executor, corners, share_among_levels(options, 1), Ties::kKeep);

  found_ = corners.count;
  job_ = {pyramid.device_levels, corners};
  describe(executor, options.max_features + kRoomForTies);
}

bool OrbFeatures::rerun_if_needed(Executor& executor) {
  const uint32_t found = executor.read(found_);
  if (found <= job_.corners.count.capacity()) return false;
  describe(executor, found);
  return true;
}

void OrbFeatures::describe(Executor& executor, uint32_t capacity) {
  job_.corners.count = found_.limited_to(capacity);
  job_.keypoints = executor.allocate<OrbKeypoint>(capacity);
  job_.descriptors = executor.allocate<Descriptor>(capacity);
  run(executor, job_, pattern_);
}

}  // namespace pointserve::gpu
