#pragma once

#include <array>
#include <optional>

#include "gpu/math/rigid.hpp"
#include "gpu/registration/surface.hpp"

namespace pointserve::gpu {

// proto/pointserve/v1/registration.proto describes these, and the result's fields.
struct RegistrationOptions {
  Pose guess;
  SurfaceOptions surface;
  double max_distance = 1;
  uint32_t max_iterations = 50;
};

// The numbers are those of the API.
enum class StopReason : uint32_t {
  kRunning = 0,
  kConverged,
  kMaxIterations,
  kEmptyCloud,
  kNoOverlap,
  kSingular,
};

struct RegistrationResult {
  Pose T_target_source;
  StopReason stop_reason;
  uint32_t iterations;
  double inlier_fraction;
  double inlier_rmse;
  bool degenerate;
  bool accepted;
  std::array<double, 36> information;
  uint32_t source_points;
  uint32_t target_points;

  bool converged() const { return stop_reason == StopReason::kConverged; }
};

// One side of a registration.
struct Scan {
  Cloud cloud;
  // Built by an earlier request with the same SurfaceOptions. If absent, it is built and set here.
  std::optional<Surface> surface;
  // Optionally, surface_bytes(cloud) of lasting device memory to build it in. The surface may then
  // serve later requests, once this one has finished.
  std::span<std::byte> lasting_storage;
};

struct Registration {
  Pending<RegistrationResult> result;
  // On the device: from the source's local coordinates to the target's.
  const Pose* local_pose;
};

Registration register_scans(Executor& executor, Scan& source, Scan& target,
                            const RegistrationOptions& options);

// Every point of the source, with all its fields, in the target's frame. It has an origin of its
// own.
Cloud aligned_cloud(Executor& executor, const Registration& registration, const Cloud& source,
                    const Cloud& target);

}  // namespace pointserve::gpu
