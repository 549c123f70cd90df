#pragma once

#include <optional>

#include "gpu/image/orb_pattern.hpp"
#include "gpu/image/ranking.hpp"

// FAST and ORB, with the answers and the defaults of OpenCV's CPU code.
namespace pointserve::gpu {

// The most features that ORB can be asked for.
inline constexpr uint32_t kMaxFeatures = 100'000;

struct FeatureInput {
  Image image;
  std::optional<Image> mask;
};

struct FastOptions {
  uint32_t threshold = 10;
  bool suppress = true;
  std::optional<uint32_t> max_features;
  std::optional<CellLimit> cells;
};

struct FastKeypoint {
  float x, y, score;

  FastKeypoint() = default;
  POINTSERVE_HD explicit FastKeypoint(const Corner& corner)
      : x(corner.x), y(corner.y), score(corner.score) {}
};

Points<FastKeypoint> detect_fast(Executor& executor, const FeatureInput& input,
                                 const FastOptions& options);

struct OrbOptions {
  uint32_t threshold = 20;
  uint32_t max_features = 500;
  uint32_t levels = 8;
  double scale_factor = 1.2;
  std::optional<CellLimit> cells;
};

struct OrbKeypoint {
  float x, y, score, angle, size, level;
};

// The job of giving each corner its keypoint and its descriptor.
struct Description {
  const Level* levels;
  Corners corners;
  OrbKeypoint* keypoints;
  Descriptor* descriptors;
};

class OrbFeatures {
 public:
  // Gives the executor the work.
  OrbFeatures(Executor& executor, const OrbPattern& pattern, const FeatureInput& input,
              const OrbOptions& options);

  // After finish(). Ties can make more keypoints than there was room for. If they did, this gives
  // the executor the work of describing them all, into new arrays, and returns true.
  bool rerun_if_needed(Executor& executor);

  Points<OrbKeypoint> keypoints() const { return {job_.keypoints, job_.corners.count}; }
  Descriptors descriptors() const { return {job_.descriptors, job_.corners.count}; }
  const Description& description() const { return job_; }

 private:
  void describe(Executor& executor, uint32_t capacity);

  LookupTable::View pattern_;
  Count found_;
  Description job_{};
};

}  // namespace pointserve::gpu
