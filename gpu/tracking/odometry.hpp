#pragma once

#include <memory>

#include "gpu/registration/indexed_map.hpp"
#include "gpu/tracking/local_map.hpp"
#include "gpu/tracking/motion_model.hpp"

namespace pointserve::gpu {

// OdometryStart in proto/pointserve/v1/tracking.proto describes these.
struct OdometryOptions {
  Pose guess;
  std::shared_ptr<const IndexedMap> map;
  double leaf = 0.5;
  std::optional<double> max_distance;
  std::optional<double> max_range;
  uint32_t max_points = 1U << 18;
  double max_gap = 1;
  bool deskew = true;
};

// Lidar odometry against a local map, or localisation in a given one. One frame at a time.
class Odometry {
 public:
  struct Frame {
    Cloud deskewed;
    bool was_deskewed;
    // Call it once, after finish(). Until then the tracker is as it was, so a frame that fails or
    // is abandoned leaves no trace.
    Pending<TrackingResult> commit;
  };

  // Throws InvalidArgument if the options make no sense.
  static size_t bytes_for(const OdometryOptions& options);

  // `storage` is bytes_for() of lasting device memory.
  Odometry(OdometryOptions options, std::span<std::byte> storage);

  Frame issue(Executor& executor, const Cloud& cloud, const std::optional<Pose>& prior);

  // As of the last commit. It is valid until a frame after the next is issued.
  Cloud local_map() const;

 private:
  Pending<TrackingResult> localise(Executor& executor, Scan scan,
                                   const MotionModel::Prediction& prediction);
  Pending<TrackingResult> map(Executor& executor, Scan scan, Scan raw,
                              const MotionModel::Prediction& prediction);

  OdometryOptions options_;
  MotionModel motion_;
  std::optional<LocalMap> map_;
  bool map_is_skewed_ = false;  // Its scans came before any motion was known.
  // The map is in one half of the storage, and its successor is built in the other.
  std::byte* in_use_;
  std::byte* spare_;
};

}  // namespace pointserve::gpu
