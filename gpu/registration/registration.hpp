#pragma once

#include <array>
#include <optional>
#include <vector>

#include "gpu/registration/options.hpp"
#include "gpu/registration/twist.hpp"

namespace pointserve::gpu {

// The numbers are those of the API.
enum class StopReason : uint32_t {
  kRunning = 0,
  kConverged,
  kMaxIterations,
  kEmptyCloud,
  kNoOverlap,
  kSingular,
};

// proto/pointserve/v1/registration.proto describes the fields.
struct RegistrationResult {
  Pose T_target_source;
  StopReason stop_reason;
  uint32_t iterations;
  double inlier_fraction;
  double inlier_rmse;
  std::optional<double> fitness;
  bool fits;
  bool degenerate;
  std::vector<Twist> unconstrained;
  std::array<double, 36> information;
  uint32_t source_points;
  uint32_t target_points;

  bool converged() const { return stop_reason == StopReason::kConverged; }
  bool accepted() const { return converged() && fits && !degenerate; }
};

// One side of a registration.
struct Scan {
  Cloud cloud;
  // Built by an earlier request with the same SurfaceOptions. If absent, it is built and set here.
  std::optional<Surface> surface;
  // Optionally, surface_bytes() of lasting device memory to build it in. The surface may then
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
// own, and knows where its sensors are once it is settled().
Cloud aligned_cloud(Executor& executor, const Registration& registration, const Cloud& source,
                    const Cloud& target);

}  // namespace pointserve::gpu
